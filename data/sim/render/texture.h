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

  // Points along a row of pixels, which are sampled together so that all but the look-ups vectorises.
  static constexpr int longest_run = 64;
  struct Run {
    int count;
    std::array<float, longest_run> u, v;
    std::array<float, longest_run> stride;  // how far u or v moves from one pixel to the next
  };
  using Texels = std::array<uint32_t, longest_run>;  // 0x00BBGGRR

  // Bilinear, from the copy in which one stride covers about one texel.
  void sample(const Run& run, Texels& out) const;

 private:
  void make_smaller_levels();

  std::vector<uint32_t> texels_;  // the full size, and then each halved copy
};

}  // namespace tercel::sim
