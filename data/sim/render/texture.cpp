#include "data/sim/render/texture.h"

#include <algorithm>

#include "data/image/preprocess.h"

namespace tercel::sim {

Texture::Texture(const std::function<Colour(float, float)>& paint) {
  const auto byte = [](float value) { return static_cast<uint32_t>(std::clamp(value, 0.0F, 1.0F) * 255); };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const Colour colour = paint((static_cast<float>(x) + 0.5F) / side, (static_cast<float>(y) + 0.5F) / side);
      levels_[0].push_back(byte(colour.x) | byte(colour.y) << 8 | byte(colour.z) << 16);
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
      levels_[0].push_back(rgb[i] | rgb[i + 1] << 8 | rgb[i + 2] << 16);
  }
  make_smaller_levels();
}

void Texture::make_smaller_levels() {
  for (int level = 1; level <= side_bits; ++level) {
    const int size = side >> level;
    for (int y = 0; y < size; ++y) {
      for (int x = 0; x < size; ++x) {
        const uint32_t* upper = &levels_[level - 1][4 * y * size + 2 * x];
        const uint32_t* lower = upper + 2 * size;
        levels_[level].push_back(blend(blend(upper[0], upper[1], 128), blend(lower[0], lower[1], 128), 128));
      }
    }
  }
}

}  // namespace tercel::sim
