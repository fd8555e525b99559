#pragma once

#include "core/cpu/kernels/vector.h"

// What the kernels that work on squares of pixels share.

namespace tercel::cpu::TERCEL_ISA {

// Says whether a pixel of a square is in the image. For a square that is all inside, the compiler knows the answer.
struct HoldsAll {
  TERCEL_PORTABLE bool operator()(int /*row*/, int /*column*/) const { return true; }
};
struct HoldsSome {
  Square square;
  TERCEL_PORTABLE bool operator()(int row, int column) const {
    return (square.rows >> row & 1) && (square.columns >> column & 1);
  }
};

TERCEL_PORTABLE bool is_inside(Square square, int side) { return (square.rows & square.columns) == (1 << side) - 1; }

// Adds the residual, activates and stores one vector of channels, whose first is at `offset` in the square's corner.
template <int side, class Holds>
TERCEL_PORTABLE void finish_square(const Product& ending, Vec (&results)[side][side], Holds holds, int64_t offset,
                                   int64_t row_stride, int64_t pixel_stride, int room) {
  const auto for_each_pixel = [&](const auto& visit) TERCEL_INLINE {
    TERCEL_UNROLL
    for (int i = 0; i < side * side; ++i) {
      if (holds(i / side, i % side))
        visit(results[i / side][i % side], offset + i / side * row_stride + i % side * pixel_stride);
    }
  };
  if (ending.residual)
    for_each_pixel([&](Vec& value, int64_t at) TERCEL_INLINE { value += load(ending.residual + at); });
  if (ending.activation != Activation::none) {
    with_activation(ending.activation, [&](auto activation) TERCEL_INLINE {
      TERCEL_UNROLL
      for (int i = 0; i < side * side; ++i)
        results[i / side][i % side] = activate(activation, results[i / side][i % side]);
    });
  }
  if (has_masked_store || room >= lanes) {
    for_each_pixel([&](Vec value, int64_t at)
                       TERCEL_INLINE { store(ending.output + at, value, has_masked_store ? room : lanes); });
  } else {
    for_each_pixel([&](Vec value, int64_t at) TERCEL_INLINE { store(ending.output + at, value, room); });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
