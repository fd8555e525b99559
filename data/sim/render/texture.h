#pragma once

#include <array>
#include <functional>

#include "data/image/image.h"
#include "data/sim/geometry.h"

namespace tercel::sim {

// Red, green and blue, from 0 to 1.
using Colour = Vec3;

// A square picture that repeats, with halved copies so that distant surfaces do not shimmer.
class Texture {
 public:
  static constexpr int side_bits = 7;
  static constexpr int side = 1 << side_bits;

  // `paint` is given u and v from 0 to 1.
  explicit Texture(const std::function<Colour(float u, float v)>& paint);
  // Squeezes a picture of any size.
  explicit Texture(const ImageView& photo);

  // Bilinear, as 0x00BBGGRR. Level 0 is the full size, and `side_bits` a single texel.
  uint32_t sample(float u, float v, int level) const {
    const int bits = side_bits - level;
    const int mask = (1 << bits) - 1;
    const auto scale = static_cast<float>(256 << bits);
    const int x = static_cast<int>(u * scale) - 128, y = static_cast<int>(v * scale) - 128;
    const uint32_t* upper = levels_[level].data() + (((y >> 8) & mask) << bits);
    const uint32_t* lower = levels_[level].data() + ((((y >> 8) + 1) & mask) << bits);
    const int left = (x >> 8) & mask, right = (left + 1) & mask;
    return blend(blend(upper[left], upper[right], x & 255), blend(lower[left], lower[right], x & 255), y & 255);
  }

 private:
  // All three channels in two multiplications; `share` of b is out of 256.
  static uint32_t blend(uint32_t a, uint32_t b, uint32_t share) {
    const auto part = [&](uint32_t mask) {
      return ((a & mask) * (256 - share) + (b & mask) * share + (0x808080 & mask)) >> 8 & mask;
    };
    return part(0xff00ff) | part(0x00ff00);
  }
  void make_smaller_levels();

  std::array<std::vector<uint32_t>, side_bits + 1> levels_;
};

}  // namespace tercel::sim
