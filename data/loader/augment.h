#pragma once

#include <span>

#include "core/base/random.h"
#include "data/image/image.h"
#include "data/loader/label_mirror.h"
#include "data/loader/options.h"

namespace tercel {

// Makes a random variation of a sample, and changes its labels to match.
class Augmenter {
 public:
  Augmenter(const AugmentOptions& options, const std::vector<LabelSpec>& labels);

  // `out` receives packed pixels of the size of `image`.
  void apply(Random random, const ImageView& image, std::span<uint8_t> out, std::span<float> labels) const;

 private:
  AugmentOptions options_;
  LabelMirror label_mirror_;
};

}  // namespace tercel
