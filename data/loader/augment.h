#pragma once

#include <span>

#include "core/base/random.h"
#include "data/image/image.h"
#include "data/loader/label_mirror.h"
#include "data/loader/options.h"
#include "data/loader/warp.h"

namespace tercel {

// One random change, the same for every frame of a sample's window and for its mask.
struct Variation {
  Warp warp;
  float brightness = 1;
  float contrast = 1;

  bool operator==(const Variation&) const = default;
  // `out` receives packed pixels of the size of `image`.
  void apply(const ImageView& image, std::span<uint8_t> out) const;
};

class Augmenter {
 public:
  // Refuses changes that the labels cannot follow.
  Augmenter(const AugmentOptions& options, const std::vector<LabelSpec>& labels);

  // Draws a variation for a picture like `image`, and changes the sample's labels to match.
  Variation vary(Random random, const ImageView& image, std::span<float> labels) const;
  void apply_to_mask(const Variation& variation, const ImageView& mask, std::span<float> out) const;

 private:
  AugmentOptions options_;
  LabelMirror label_mirror_;
  std::optional<size_t> pose_;  // where its labels start
};

}  // namespace tercel
