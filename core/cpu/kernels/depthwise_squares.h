#pragma once

#include "core/cpu/kernels/multiply.h"
#include "core/cpu/kernels/squares.h"

// Depthwise convolution by squares of outputs, in which each input is loaded once for all the outputs that read it.

namespace tercel::cpu::TERCEL_ISA {

template <int window, DepthwiseRow::Stride stride>
struct Geometry {
  using Stride = DepthwiseRow::Stride;
  static constexpr int size = window;
  static constexpr int read = DepthwiseRow::read_side(stride, size), written = DepthwiseRow::written_side(stride);

  // Along one axis, the tap by which an output reads an input, if it is one.
  TERCEL_PORTABLE static constexpr int tap(int input, int output) {
    return (stride == Stride::half ? 2 : 1) * input - (stride == Stride::two ? 2 : 1) * output;
  }
  TERCEL_PORTABLE static constexpr bool reads(int input, int output) {
    return tap(input, output) >= 0 && tap(input, output) < size;
  }

  // Calls visit(input, row of the output, its column, tap) for every product.
  template <class Holds, class Visit>
  TERCEL_PORTABLE static void for_each_product(const float* corner, DepthwiseRow::Steps steps, Holds holds,
                                               Fetcher& fetcher, const Visit& visit) {
    TERCEL_UNROLL
    for (int y = 0; y < read; ++y, corner += steps.row) {
      TERCEL_UNROLL
      for (int x = 0; x < read; ++x) {
        if (x % 2 == 0 || read <= 3) fetcher.fetch();
        if (!holds(y, x)) continue;
        const Vec input = load(corner + x * steps.pixel);
        TERCEL_UNROLL
        for (int i = 0; i < written * written; ++i) {
          const int row = i / written, column = i % written;
          if (reads(y, row) && reads(x, column)) visit(input, row, column, tap(y, row) * size + tap(x, column));
        }
      }
    }
  }

  // Calls visit(pair, holds of the square that is read, of the one that is written).
  template <class Visit>
  TERCEL_PORTABLE static void for_each_square(const DepthwiseRow& row, const Visit& visit) {
    for (const DepthwiseRow::Pair* pair = row.first; pair != row.last; ++pair) {
      if (is_inside(pair->read, read) && is_inside(pair->written, written)) {
        visit(*pair, HoldsAll(), HoldsAll());
      } else {
        visit(*pair, HoldsSome{pair->read}, HoldsSome{pair->written});
      }
    }
  }
};

template <class Shape>
void depthwise_squares(const Product& shared, const DepthwiseRow& shared_row) {
  const Product product = shared;
  const DepthwiseRow row = shared_row;
  Shape::for_each_square(row, [&](DepthwiseRow::Pair pair, auto holds_read, auto holds_written) TERCEL_INLINE {
    Fetcher fetcher(product.ahead, 24, product.weights);
    for (unsigned c = 0; c < static_cast<unsigned>(product.channels); c += lanes) {
      const float* weights =
          product.weights + c / panel_width * (Shape::size * Shape::size * panel_width) + c % panel_width;
      const Vec bias = product.bias ? load(product.bias + c) : Vec{};
      Vec sums[Shape::written][Shape::written];
      TERCEL_UNROLL
      for (int i = 0; i < Shape::written * Shape::written; ++i) sums[i / Shape::written][i % Shape::written] = bias;
      Shape::for_each_product(product.input + pair.read.offset + c, row.read, holds_read, fetcher,
                              [&](Vec input, int y, int x, int tap)
                                  TERCEL_INLINE { sums[y][x] += input * load(weights + tap * panel_width); });
      finish_square(product, sums, holds_written, int64_t{pair.written.offset} + c, row.written.row, row.written.pixel,
                    product.channels - static_cast<int>(c));
    }
  });
}

template <class Shape>
void depthwise_squares_weight_grad(const WeightGrad& shared, const DepthwiseRow& shared_row) {
  constexpr int taps = Shape::size * Shape::size, side = Shape::written;
  const WeightGrad job = shared;
  const DepthwiseRow row = shared_row;
  Fetcher fetcher(job.ahead, 24, job.gradient);
  for (int c = 0; c < job.channels; c += lanes) {
    Vec sums[taps] = {};
    Shape::for_each_square(row, [&](DepthwiseRow::Pair pair, auto holds_read, auto holds_written) TERCEL_INLINE {
      Vec dy[side][side];
      TERCEL_UNROLL
      for (int i = 0; i < side * side; ++i) {
        const int64_t at = pair.written.offset + c + i / side * row.written.row + i % side * row.written.pixel;
        dy[i / side][i % side] = holds_written(i / side, i % side) ? load(job.dy + at) : Vec{};
      }
      Shape::for_each_product(job.input + pair.read.offset + c, row.read, holds_read, fetcher,
                              [&](Vec input, int y, int x, int tap) TERCEL_INLINE { sums[tap] += input * dy[y][x]; });
    });
    TERCEL_UNROLL
    for (int tap = 0; tap < taps; ++tap) sums[tap] += load(job.gradient + int64_t{tap} * job.depth + c);
    TERCEL_UNROLL
    for (int tap = 0; tap < taps; ++tap)
      store(job.gradient + int64_t{tap} * job.depth + c, sums[tap], job.channels - c);
  }
}

// Calls call(the row's Geometry), for one of the first `strides` kinds of stride.
template <int strides, class Call>
TERCEL_PORTABLE void with_geometry(const DepthwiseRow& row, const Call& call) {
  with_constant<strides>(static_cast<int>(row.stride) + 1, [&](auto number) {
    constexpr auto stride = static_cast<DepthwiseRow::Stride>(number - 1);
    row.size == 3 ? call(Geometry<3, stride>()) : call(Geometry<5, stride>());
  });
}

inline void depthwise_row(const Product& product, const DepthwiseRow& row) {
  with_geometry<3>(row, [&](auto shape) { depthwise_squares<decltype(shape)>(product, row); });
}

inline void depthwise_row_weight_grad(const WeightGrad& job, const DepthwiseRow& row) {
  with_geometry<2>(row, [&](auto shape) { depthwise_squares_weight_grad<decltype(shape)>(job, row); });
}

}  // namespace tercel::cpu::TERCEL_ISA
