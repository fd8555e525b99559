#include "data/image/draw.h"

#include <algorithm>
#include <cmath>

namespace tercel {

void fill_box(Image& image, int left, int top, int right, int bottom, Rgb colour) {
  for (int y = std::max(top, 0); y < std::min(bottom, image.height()); ++y) {
    for (int x = std::max(left, 0); x < std::min(right, image.width()); ++x) std::ranges::copy(colour, image.at(x, y));
  }
}

void fill_disc(Image& image, float x, float y, float radius, Rgb colour) {
  const auto nearest = [](float value) { return static_cast<int>(std::lround(value)); };
  for (int row = nearest(y - radius); row < nearest(y + radius); ++row) {
    const float rise = static_cast<float>(row) + 0.5F - y;
    const float half = std::sqrt(std::max(radius * radius - rise * rise, 0.0F));
    fill_box(image, nearest(x - half), row, nearest(x + half), row + 1, colour);
  }
}

}  // namespace tercel
