#include "data/image/mask.h"

namespace tercel {

void resize_mask(const Image& mask, const Region& region, int width, int height, std::span<uint8_t> out) {
  const auto nearest = [](int i, int from, int to) { return (2 * i + 1) * from / (2 * to); };
  std::vector<int> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = nearest(x, region.width, width);
  auto next = out.begin();
  for (int y = 0; y < height; ++y) {
    const uint8_t* row = mask.at(region.left, region.top + nearest(y, region.height, height));
    for (const int column : columns) *next++ = row[column];
  }
}

}  // namespace tercel
