#pragma once

#include <cstring>

#include "core/cuda/kernels/body.h"

namespace tercel::cuda {

// To the nearest value with a 10-bit mantissa. Tensor cores would cut the rest off, which is biased.
TERCEL_PORTABLE float round_to_tf32(float x) {
  uint32_t bits = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#else
  memcpy(&bits, &x, sizeof(x));
  if (x == x) bits = (bits + 0x1000) & ~0x1fffU;
#endif
  memcpy(&x, &bits, sizeof(x));
  return x;
}

// One lane's part of a [16 * tiles, 32] product that its whole warp computes. The lane holds 8 adjacent columns
// of 2 * tiles rows, which are 8 apart.
template <int tiles>
class WarpProduct {
 public:
  static constexpr int rows = 2 * tiles;
  static constexpr int depth = 8;

  explicit TERCEL_PORTABLE WarpProduct(int lane) : lane_(lane) {}

  TERCEL_PORTABLE int row(int index) const { return lane_ / 4 + 8 * index; }
  TERCEL_PORTABLE int first_column() const { return lane_ % 4 * 8; }
  // `half` is 0 for the lane's first four columns, and 1 for the rest.
  TERCEL_PORTABLE const Pack<4>& sums(int index, int half) const { return sums_[index][half]; }

  // `a(index, k)` is element k of one of the lane's own rows, and `b(k, column)` a pack of row k.
  template <class A, class B>
  TERCEL_PORTABLE void add_term(const A& a, const B& b, int k) {
    const Pack<4> low = b(k, first_column()), high = b(k, first_column() + 4);
    TERCEL_UNROLL_BY(rows)
    for (int i = 0; i < rows; ++i) {
      const float factor = a(i, k);
      sums_[i][0] = sums_[i][0] + low * factor;
      sums_[i][1] = sums_[i][1] + high * factor;
    }
  }

  // Adds the first `depth` terms, on tensor cores where there are some. Every lane of the warp must call it.
  template <class A, class B>
  TERCEL_PORTABLE void add_tf32(const A& a, const B& b) {
#if __CUDA_ARCH__ >= 800
    // Each instruction takes one lane of the packs, so its column n is our column 4 * n + j.
    const int k = lane_ % 4;
    const Pack<4> b_low = b(k, lane_ / 4 * 4), b_high = b(k + 4, lane_ / 4 * 4);
#pragma unroll
    for (int i = 0; i < rows; i += 2) {
      const float a0 = a(i, k), a1 = a(i + 1, k), a2 = a(i, k + 4), a3 = a(i + 1, k + 4);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        asm volatile(
            "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
            "{%0, %1, %2, %3};"
            : "+f"(sums_[i][0].lanes[j]), "+f"(sums_[i][1].lanes[j]), "+f"(sums_[i + 1][0].lanes[j]),
              "+f"(sums_[i + 1][1].lanes[j])
            : "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)), "r"(__float_as_uint(a2)), "r"(__float_as_uint(a3)),
              "r"(__float_as_uint(b_low[j])), "r"(__float_as_uint(b_high[j])));
      }
    }
#else
    for (int k = 0; k < depth; ++k) add_term(a, b, k);
#endif
  }

 private:
  int lane_;
  Pack<4> sums_[rows][2] = {};
};

}  // namespace tercel::cuda
