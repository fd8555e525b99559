#include "data/loader/augment.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/loader/warp.h"

namespace tercel {
namespace {

// Contrast stretches about mid-grey; brightness is a gain, as a camera's exposure is.
void change_tone(float brightness, float contrast, std::span<uint8_t> pixels) {
  constexpr float middle = 127.5F;
  std::array<uint8_t, 256> table{};
  for (int level = 0; level < 256; ++level) {
    const float changed = brightness * (middle + contrast * (level - middle));
    table[level] = static_cast<uint8_t>(std::clamp(changed + 0.5F, 0.0F, 255.0F));
  }
#pragma GCC unroll 8
  for (uint8_t& pixel : pixels) pixel = table[pixel];
}

}  // namespace

Augmenter::Augmenter(const AugmentOptions& options, const std::vector<LabelSpec>& labels)
    : options_(options), label_mirror_(options, labels) {}

void Augmenter::apply(Random random, const ImageView& image, std::span<uint8_t> out, std::span<float> labels) const {
  // Every draw is made whether or not it is used, so that turning one change on leaves the others as they were.
  const auto up_to = [&](float most) { return random.uniform(-most, most); };
  const Warp warp = {.mirror = random.chance(0.5) && options_.mirror,
                     .zoom = 1 + up_to(options_.zoom),
                     .radians = up_to(options_.rotate) * std::numbers::pi_v<float> / 180,
                     .right = static_cast<int>(std::lround(up_to(options_.shift) * image.width)),
                     .down = static_cast<int>(std::lround(up_to(options_.shift) * image.height))};
  warp_image(image, warp, out.data());
  if (warp.mirror) label_mirror_.apply(labels);

  const float brightness = 1 + up_to(options_.brightness);
  const float contrast = 1 + up_to(options_.contrast);
  if (brightness != 1 || contrast != 1) change_tone(brightness, contrast, out);
}

}  // namespace tercel
