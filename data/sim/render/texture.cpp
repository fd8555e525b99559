#include "data/sim/render/texture.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "data/image/preprocess.h"

namespace tercel::sim {
namespace {

// All three channels in two multiplications; `share` of b is out of 256.
uint32_t blend(uint32_t a, uint32_t b, uint32_t share) {
  const auto part = [&](uint32_t mask) {
    return ((a & mask) * (256 - share) + (b & mask) * share + (0x808080 & mask)) >> 8 & mask;
  };
  return part(0xff00ff) | part(0x00ff00);
}

}  // namespace

Texture::Texture(const std::function<Colour(float, float)>& paint) {
  const auto byte = [](float value) { return static_cast<uint32_t>(std::clamp(value, 0.0F, 1.0F) * 255); };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const Colour colour = paint((static_cast<float>(x) + 0.5F) / side, (static_cast<float>(y) + 0.5F) / side);
      texels_.push_back(byte(colour.x) | byte(colour.y) << 8 | byte(colour.z) << 16);
    }
  }
  make_smaller_levels();
}

Texture::Texture(const ImageView& photo) {
  Preprocessor squeeze({.width = side, .height = side});
  std::vector<uint8_t> rgb(squeeze.settings().bytes());
  squeeze.run(photo, rgb);
  // A photo's rows run down, and a wall's v runs up.
  for (int y = side - 1; y >= 0; --y) {
    for (int i = y * side * 3; i < (y + 1) * side * 3; i += 3)
      texels_.push_back(rgb[i] | rgb[i + 1] << 8 | rgb[i + 2] << 16);
  }
  make_smaller_levels();
}

void Texture::make_smaller_levels() {
  for (size_t size = side / 2, larger = 0; size > 0; larger += 4 * size * size, size /= 2) {
    for (size_t y = 0; y < size; ++y) {
      for (size_t x = 0; x < size; ++x) {
        const uint32_t* upper = &texels_[larger + 4 * y * size + 2 * x];
        const uint32_t* lower = upper + 2 * size;
        texels_.push_back(blend(blend(upper[0], upper[1], 128), blend(lower[0], lower[1], 128), 128));
      }
    }
  }
}

void Texture::sample(const Run& run, Texels& out) const {
  using Lanes = std::array<int32_t, longest_run>;
  Lanes upper, lower, left, right, across, down;
  for (int i = 0; i < run.count; ++i) {
    // A stride of 2^-n, rounded down, wants the copy that is 2^n across. In floats, since SSE2 cannot shift by lane.
    const int32_t exponent = std::bit_cast<int32_t>(run.stride[i]) & 0x7f800000;
    const float wanted = std::bit_cast<float>(0x7f000000 - exponent);
    const float fits = wanted < side ? wanted : side, size = fits > 1 ? fits : 1;
    const int mask = static_cast<int>(size) - 1;
    const int x = static_cast<int>(run.u[i] * size * 256) - 128, y = static_cast<int>(run.v[i] * size * 256) - 128;
    const float start = (side * side - size * size) * (4.0F / 3) + 0.5F;
    upper[i] = static_cast<int>(start + static_cast<float>((y >> 8) & mask) * size);
    lower[i] = static_cast<int>(start + static_cast<float>(((y >> 8) + 1) & mask) * size);
    left[i] = (x >> 8) & mask;
    right[i] = ((x >> 8) + 1) & mask;
    across[i] = (x & 255) * 0x10001;
    down[i] = (y & 255) * 0x10001;
  }

  std::array<Texels, 4> corners;
  for (int i = 0; i < run.count; ++i) {
    corners[0][i] = texels_[upper[i] + left[i]];
    corners[1][i] = texels_[upper[i] + right[i]];
    corners[2][i] = texels_[lower[i] + left[i]];
    corners[3][i] = texels_[lower[i] + right[i]];
  }

  // In halves of texels, as every processor can multiply 16-bit lanes. Lanes past the run's end are never used.
  using Halves = uint16_t __attribute__((vector_size(16)));
  const auto mixed = [](Halves a, Halves b, Halves share) { return (a * (256 - share) + b * share + 128) >> 8; };
  for (int i = 0; i < run.count; i += 4) {
    const auto load = [i](const auto& lanes) {
      Halves halves;
      std::memcpy(&halves, &lanes[i], sizeof halves);
      return halves;
    };
    const auto channels = [&](int shift) {
      const auto corner = [&](int which) { return load(corners[which]) >> shift & 255; };
      return mixed(mixed(corner(0), corner(1), load(across)), mixed(corner(2), corner(3), load(across)), load(down))
             << shift;
    };
    const Halves texels = channels(0) | channels(8);
    std::memcpy(&out[i], &texels, sizeof texels);
  }
}

}  // namespace tercel::sim
