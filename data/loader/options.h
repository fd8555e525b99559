#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/base/config.h"
#include "data/dataset/dataset.h"

namespace tercel {

// The config's `data.augment` section. Each amount is the largest change, either way.
struct AugmentOptions {
  using NamePair = std::array<std::string, 2>;

  bool mirror = false;
  // What a mirror does to the labels. Left unset, they follow from the labels' names.
  std::optional<std::vector<std::string>> negate;
  std::optional<std::vector<NamePair>> swap;
  float shift = 0;   // as a fraction of the width and of the height
  float rotate = 0;  // in degrees
  float zoom = 0;
  float brightness = 0;
  float contrast = 0;
};

// The config's `data` section.
struct DataOptions {
  std::vector<fs::path> paths;
  double validation = default_validation_fraction;
  std::optional<double> cache_mb;
  std::string balance;  // a flag or category whose values are drawn equally often; empty for none
  AugmentOptions augment;

  static DataOptions read(const Config& data);
};

}  // namespace tercel
