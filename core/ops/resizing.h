#pragma once

#include "core/base/portable.h"
#include "core/graph/tensor.h"

namespace tercel {

// One axis of a resize. Output d lies at (d * step + start) / unit in the input; whole numbers, so that every device
// rounds alike.
struct ResizeAxis {
  // The output is input `low`, moved towards input `high` by `share`.
  struct Source {
    int low, high;
    float share;

    TERCEL_PORTABLE float weight(int input) const {
      return (low == input ? 1 - share : 0) + (high == input ? share : 0);
    }
  };

  int in, out;
  int step, start, unit;
  bool nearest;

  TERCEL_PORTABLE Source source(int output) const {
    const int place = output * step + start;
    if (place <= 0) return {0, 0, 0};
    const int low = place / unit;
    if (low >= in - 1) return {in - 1, in - 1, 0};
    if (nearest) return {low, low, 0};
    return {low, low + 1, static_cast<float>(place % unit) / static_cast<float>(unit)};
  }
  // Outputs from here on read `input` or later ones, for as long as their `low` is not past it.
  TERCEL_PORTABLE int first_reader(int input) const {
    const int place = (input - 1) * unit - start;
    return input == 0 || place < 0 || step == 0 ? 0 : place / step;
  }
  bool operator==(const ResizeAxis&) const = default;
};

struct Resizing {
  int batch, channels;
  ResizeAxis height, width;

  bool operator==(const Resizing&) const = default;
};

// Of resize or resize_grad.
Resizing resizing_of(Tensor tensor);

}  // namespace tercel
