#pragma once

#include "core/cpu/kernels/vector.h"

// The weight gradient of a convolution that a max pool follows.

namespace tercel::cpu::TERCEL_ISA {

// What spills past a run is overwritten by the next.
inline void copy_columns(const SparseWeightGrad& shared) {
  const SparseWeightGrad job = shared;
  for (int64_t column = 0; column < job.column_count; ++column) {
    const float* from = job.image + column * job.pixel_stride;
    float* to = job.columns + column * job.column_stride;
    for (int row = 0; row < job.rows; ++row, from += job.row_stride, to += job.run) {
      int k = 0;
      do {
        store(to + k, load(from + k));
      } while ((k += lanes) < job.run);
    }
  }
}

template <int channels, int vectors>
void sparse_weight_grad_tile(const SparseWeightGrad& job, int channel, int k) {
  const int64_t dy_stride = job.channels, pooled_stride = job.pooled_stride;
  const int32_t* tap_offsets = job.tap_offsets;
  const float *columns = job.columns + job.first_window + k, *dy = job.dy + channel;
  const uint8_t* taps = job.taps + channel;
  Vec sums[channels][vectors] = {};
  for (int left = job.pixels; left > 0; --left, columns += pooled_stride, dy += dy_stride, taps += dy_stride) {
    TERCEL_UNROLL
    for (int c = 0; c < channels; ++c) {
      const float* window = columns + tap_offsets[taps[c]];
      const Vec g = splat(dy[c]);
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) sums[c][v] += g * load(window + v * lanes);
    }
  }
  TERCEL_UNROLL
  for (int c = 0; c < channels; ++c) {
    float* to = job.gradient + (channel + c) * job.window + k;
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) store(to + v * lanes, load(to + v * lanes) + sums[c][v]);
  }
}

inline void sparse_weight_grad(const SparseWeightGrad& job) {
  constexpr int together = registers / 8, most_vectors = 5;
  copy_columns(job);
  for (int k = 0; k < job.window; k += most_vectors * lanes) {
    with_constant<most_vectors>((job.window - k) / lanes, [&](auto vectors) {
      int channel = 0;
      for (; channel + together <= job.channels; channel += together)
        sparse_weight_grad_tile<together, vectors>(job, channel, k);
      for (; channel < job.channels; ++channel) sparse_weight_grad_tile<1, vectors>(job, channel, k);
    });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
