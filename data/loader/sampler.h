#pragma once

#include <string>
#include <vector>

#include "core/base/random.h"
#include "data/dataset/dataset.h"

namespace tercel {

// Chooses which training samples an epoch sees, and in what order.
class Sampler {
 public:
  // `balance` names a flag or category whose values are drawn equally often, or is empty.
  Sampler(const Dataset& dataset, const std::string& balance);

  // As many indices as there are training samples.
  std::vector<size_t> draw_epoch(Random random) const;

 private:
  size_t size_;
  std::vector<size_t> drawn_once_;  // samples that lack the balanced label keep their share
  std::vector<std::vector<size_t>> samples_by_value_;
};

}  // namespace tercel
