#pragma once

#include "core/ops/formulas.h"

// Our own kernels are bodies: plain structs that say what to do for one index, and leave the loop to whoever runs
// them. That is launch.cu on a GPU, and a few `for` statements in the tests. There are three kinds.
//
//   map   `body(i)` for each i in [0, body.count), in any order.
//   sum   A `Sum` of a body. `body.column(group, column)` gives a function from a row to its terms, and
//         `body.finish(group, column, total)` takes their sum over the rows.
//   tile  `body(team, block, shared)` for each block in [0, body.blocks), with `body.shared_bytes()` of memory that is
//         the block's own. It is a series of loops, `team.for_each(count, work)`, each done before the next starts.
//         Items that are a multiple of `threads` apart never run at once.

#ifdef __CUDA_ARCH__
#define TERCEL_PRAGMA(text) _Pragma(#text)
#define TERCEL_UNROLL_BY(count) TERCEL_PRAGMA(unroll count)
#else
#define TERCEL_UNROLL_BY(count)
#endif

namespace tercel::cuda {

// The most that sm_75 grants a block.
constexpr int most_shared_bytes = 64 << 10;

TERCEL_PORTABLE int divide_up(int a, int b) { return a / b + (a % b > 0); }
TERCEL_PORTABLE int least(int a, int b) { return a < b ? a : b; }

// Adjacent elements that a thread moves with one instruction. Bodies come in widths 4 and 1; the second is for channel
// counts and views that the first does not fit.
template <int width, class T = float>
struct alignas(width * sizeof(T)) Pack {
  T lanes[width];

  template <class Lane>
  static TERCEL_PORTABLE Pack generate(const Lane& lane) {
    Pack pack;
    TERCEL_UNROLL_BY(width)
    for (int i = 0; i < width; ++i) pack.lanes[i] = lane(i);
    return pack;
  }
  static TERCEL_PORTABLE Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  TERCEL_PORTABLE void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }

  TERCEL_PORTABLE T operator[](int i) const { return lanes[i]; }
  TERCEL_PORTABLE Pack operator+(const Pack& b) const {
    return generate([&](int i) { return lanes[i] + b[i]; });
  }
  TERCEL_PORTABLE Pack operator-(const Pack& b) const {
    return generate([&](int i) { return lanes[i] - b[i]; });
  }
  TERCEL_PORTABLE Pack operator*(const Pack& b) const {
    return generate([&](int i) { return lanes[i] * b[i]; });
  }
  TERCEL_PORTABLE Pack operator*(T factor) const {
    return generate([&](int i) { return lanes[i] * factor; });
  }
};

// Two sums taken in one pass.
template <int width>
struct PackPair {
  Pack<width> first, second;

  TERCEL_PORTABLE PackPair operator+(const PackPair& b) const { return {first + b.first, second + b.second}; }
};

// How a sum is divided. A block takes one slice of the rows of a few adjacent columns, which make a strip, and the
// last block of a strip to arrive adds the slices in order. The result depends on the sizes alone.
struct SumLayout {
  static constexpr int threads = 256;

  int groups, rows, columns;
  int slices = 1;
  void* partial = nullptr;       // a total for each block and column of its strip
  unsigned* arrivals = nullptr;  // a counter for each strip, which is zero between launches

  // Eight packs are a cache line.
  TERCEL_PORTABLE int strip_width() const { return columns > 4 ? 8 : columns > 2 ? 4 : columns; }
  TERCEL_PORTABLE int group_strips() const { return divide_up(columns, strip_width()); }
  TERCEL_PORTABLE int strips() const { return groups * group_strips(); }
};

template <class Body>
struct Sum {
  Body body;
  SumLayout layout;
};

}  // namespace tercel::cuda
