#pragma once

#include "core/cpu/kernels/squares.h"

// The transforms of F(4x4, 3x3): outputs = A' [(G weights G') * (B' inputs B)] A, and the two that the weights'
// gradient needs; and for inference on small maps, those of F(3x3, 3x3) and F(2x2, 3x3). Each is written along one
// axis, and applied down and then across.

namespace tercel::cpu::TERCEL_ISA {

// The points are 0, +-a, +-b and infinity. These round about a third as badly as the usual 1 and 2, and with fused
// multiply-adds they cost no more.
namespace points {
constexpr float a = 0.625F, b = 1.5F, a2 = a * a, b2 = b * b;
constexpr float at_zero = 1 / (a2 * b2), at_a = 1 / (2 * a2 * (a2 - b2)), at_b = 1 / (2 * b2 * (b2 - a2));
}  // namespace points

template <int count>
struct Line {
  Vec v[count];
};

// B'
struct InputTransform {
  static constexpr int from = 6, to = 6;
  TERCEL_PORTABLE static Line<to> apply(const Vec (&d)[from]) {
    using namespace points;
    const Vec even_a = d[4] - b2 * d[2], odd_a = d[3] - b2 * d[1], even_b = d[4] - a2 * d[2], odd_b = d[3] - a2 * d[1];
    return {d[4] - (a2 + b2) * d[2] + a2 * b2 * d[0],
            even_a + a * odd_a,
            even_a - a * odd_a,
            even_b + b * odd_b,
            even_b - b * odd_b,
            d[5] - (a2 + b2) * d[3] + a2 * b2 * d[1]};
  }
};

// A'
struct OutputTransform {
  static constexpr int from = 6, to = 4;
  TERCEL_PORTABLE static Line<to> apply(const Vec (&m)[from]) {
    using namespace points;
    const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    return {m[0] + even_a + even_b, a * odd_a + b * odd_b, a2 * even_a + b2 * even_b,
            m[5] + a * a2 * odd_a + b * b2 * odd_b};
  }
};

// A
struct OutputGradTransform {
  static constexpr int from = 4, to = 6;
  TERCEL_PORTABLE static Line<to> apply(const Vec (&y)[from]) {
    using namespace points;
    const Vec even_a = y[0] + a2 * y[2], odd_a = y[1] + a2 * y[3], even_b = y[0] + b2 * y[2], odd_b = y[1] + b2 * y[3];
    return {y[0], even_a + a * odd_a, even_a - a * odd_a, even_b + b * odd_b, even_b - b * odd_b, y[3]};
  }
};

// G
struct WeightTransform {
  static constexpr int from = 3, to = 6;
  TERCEL_PORTABLE static Line<to> apply(const Vec (&g)[from]) {
    using namespace points;
    const Vec even_a = (g[0] + a2 * g[2]) * at_a, even_b = (g[0] + b2 * g[2]) * at_b;
    return {g[0] * at_zero,           even_a + a * at_a * g[1], even_a - a * at_a * g[1],
            even_b + b * at_b * g[1], even_b - b * at_b * g[1], g[2]};
  }
};

// G'
struct WeightGradTransform {
  static constexpr int from = 6, to = 3;
  TERCEL_PORTABLE static Line<to> apply(const Vec (&u)[from]) {
    using namespace points;
    const Vec even_a = u[1] + u[2], even_b = u[3] + u[4];
    return {at_zero * u[0] + at_a * even_a + at_b * even_b, a * at_a * (u[1] - u[2]) + b * at_b * (u[3] - u[4]),
            u[5] + a2 * at_a * even_a + b2 * at_b * even_b};
  }
};

template <int side>
struct Transforms {
  using Input = InputTransform;
  using Output = OutputTransform;
  using Weight = WeightTransform;
};

// The points are 0, +-1, 2 and infinity.
template <>
struct Transforms<3> {
  struct Input {
    static constexpr int from = 5, to = 5;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&d)[from]) {
      const Vec odd = d[3] - d[1], step = d[3] - d[2];
      return {odd + 2 * (d[0] - d[2]), step - 2 * d[1], step + 2 * (d[1] - d[2]), odd, d[4] - d[2] - 2 * odd};
    }
  };
  struct Output {
    static constexpr int from = 5, to = 3;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&m)[from]) {
      const Vec even = m[1] + m[2];
      return {m[0] + even + m[3], m[1] - m[2] + 2 * m[3], m[4] + even + 4 * m[3]};
    }
  };
  struct Weight {
    static constexpr int from = 3, to = 5;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&g)[from]) {
      const Vec even = g[0] + g[2];
      return {g[0] / 2, (even + g[1]) / -2, (g[1] - even) / 6, (g[0] + 2 * g[1] + 4 * g[2]) / 6, g[2]};
    }
  };
};

// The points are 0, +-1 and infinity.
template <>
struct Transforms<2> {
  struct Input {
    static constexpr int from = 4, to = 4;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&d)[from]) {
      return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
    }
  };
  struct Output {
    static constexpr int from = 4, to = 2;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&m)[from]) { return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]}; }
  };
  struct Weight {
    static constexpr int from = 3, to = 4;
    TERCEL_PORTABLE static Line<to> apply(const Vec (&g)[from]) {
      return {g[0], (g[0] + g[2] + g[1]) / 2, (g[0] + g[2] - g[1]) / 2, g[2]};
    }
  };
};

// Calls call(the Transforms for that side).
template <class Call>
TERCEL_PORTABLE void with_transforms(int side, const Call& call) {
  with_constant<3>(side - 1, [&](auto less) { call(Transforms<less + 1>()); });
}

// One vector of channels of one square: get(row, column) gives the values, and put(row, column, value) takes them.
template <class Transform, class Get, class Put>
TERCEL_PORTABLE void transform_square(const Get& get, const Put& put) {
  Vec half[Transform::to][Transform::from];
  TERCEL_UNROLL
  for (int column = 0; column < Transform::from; ++column) {
    Vec values[Transform::from];
    TERCEL_UNROLL
    for (int row = 0; row < Transform::from; ++row) values[row] = get(row, column);
    const auto line = Transform::apply(values);
    TERCEL_UNROLL
    for (int row = 0; row < Transform::to; ++row) half[row][column] = line.v[row];
  }
  TERCEL_UNROLL
  for (int row = 0; row < Transform::to; ++row) {
    const auto line = Transform::apply(half[row]);
    TERCEL_UNROLL
    for (int column = 0; column < Transform::to; ++column) put(row, column, line.v[column]);
  }
}

// Calls visit(offset in the image, the square's place in plane 0, holds).
template <int side, class Visit>
TERCEL_PORTABLE void for_each_square(const Squares& squares, const Visit& visit) {
  int64_t sample = squares.first / squares.per_sample * squares.sample_size;
  auto index = static_cast<int>(squares.first % squares.per_sample);
  for (int i = 0; i < squares.count; ++i) {
    const Square square = squares.of_sample[index];
    float* transformed = squares.transformed + int64_t{i} * squares.transformed_stride;
    if (is_inside(square, side)) {
      visit(sample + square.offset, transformed, HoldsAll());
    } else {
      visit(sample + square.offset, transformed, HoldsSome{square});
    }
    if (++index == squares.per_sample) {
      index = 0;
      sample += squares.sample_size;
    }
  }
}

// Whole vectors are stored: what spills past a square's channels is overwritten by the next, or falls between planes.
template <class Transform>
void transform_image(const float* image, const Squares& shared) {
  const Squares squares = shared;
  const int64_t row_stride = squares.row_stride, pixel_stride = squares.pixel_stride;
  for_each_square<Transform::from>(squares, [&](int64_t offset, float* transformed, auto holds) TERCEL_INLINE {
    for (int c = 0; c < squares.channels; c += lanes) {
      float* to = transformed + c;
      transform_square<Transform>(
          [&](int row, int column) TERCEL_INLINE {
            return holds(row, column) ? load(image + (offset + c + row * row_stride + column * pixel_stride)) : Vec{};
          },
          [&](int, int, Vec value) TERCEL_INLINE {
            store(to, value);
            to += squares.plane_stride;
          });
    }
  });
}

inline void winograd_input(const float* image, const Squares& squares) {
  with_transforms(squares.side, [&]<class Set>(Set) { transform_image<typename Set::Input>(image, squares); });
}

template <class Transform>
void transform_output(const Squares& shared, const Product& shared_ending) {
  constexpr int side = Transform::to;
  const Squares squares = shared;
  const Product ending = shared_ending;
  const int64_t row_stride = squares.row_stride, pixel_stride = squares.pixel_stride;
  for_each_square<side>(squares, [&](int64_t offset, const float* transformed, auto holds) TERCEL_INLINE {
    for (int c = 0; c < squares.channels; c += lanes) {
      const Vec bias = ending.bias ? load(ending.bias + c) : Vec{};
      const float* from = transformed + c;
      Vec results[side][side];
      // Turned round, so that the planes are read in order.
      transform_square<Transform>(
          [&](int, int) TERCEL_INLINE {
            const Vec value = load(from);
            from += squares.plane_stride;
            return value;
          },
          [&](int column, int row, Vec value) TERCEL_INLINE { results[row][column] = value + bias; });
      finish_square(ending, results, holds, offset + c, row_stride, pixel_stride, squares.channels - c);
    }
  });
}

inline void winograd_output(const Squares& squares, const Product& ending) {
  with_transforms(squares.side, [&]<class Set>(Set) { transform_output<typename Set::Output>(squares, ending); });
}

inline void winograd_weights(int side, const float* taps, int run, float* transformed, int64_t plane_stride) {
  with_transforms(side, [&]<class Set>(Set) {
    for (int i = 0; i < run; i += lanes) {
      float* to = transformed + i;
      transform_square<typename Set::Weight>(
          [&](int row, int column) { return load(taps + (row * 3 + column) * run + i); },
          [&](int, int, Vec value) {
            store(to, value);
            to += plane_stride;
          });
    }
  });
}

template <class Transform>
void transform_lines(const float* from, int64_t from_stride, int length, float* to, int64_t to_stride) {
  for (int i = 0; i < length; i += lanes) {
    Vec values[Transform::from];
    TERCEL_UNROLL
    for (int line = 0; line < Transform::from; ++line) values[line] = load(from + line * from_stride + i);
    const auto result = Transform::apply(values);
    TERCEL_UNROLL
    for (int line = 0; line < Transform::to; ++line) store(to + line * to_stride + i, result.v[line]);
  }
}

inline void winograd_weights_grad(const float* transformed, int64_t plane_stride, int run, float* taps) {
  for (int i = 0; i < run; i += lanes) {
    transform_square<WeightGradTransform>(
        [&](int row, int column) { return load(transformed + (row * 6 + column) * plane_stride + i); },
        [&](int row, int column, Vec value) {
          float* to = taps + (row * 3 + column) * run + i;
          store(to, load(to) + value, run - i);
        });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
