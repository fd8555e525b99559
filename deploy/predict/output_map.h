#pragma once

#include <cstdint>
#include <span>

namespace tercel {

// One sample's output as [rows, columns, channels]. A head that is no map has one row and one column.
struct OutputMap {
  std::span<const float> values;
  int rows = 1, columns = 1, channels = 1;
  // A segmentation has this in place of `values`, unless its logits were asked for: each pixel's likeliest class.
  std::span<const uint8_t> mask;

  size_t size() const { return static_cast<size_t>(rows) * columns * channels; }
  std::span<const float> at(int row, int column) const {
    return values.subspan((static_cast<size_t>(row) * columns + column) * channels, channels);
  }
};

}  // namespace tercel
