#pragma once

#include "core/cpu/kernels/multiply.h"

// Depthwise convolution with any window. A segment is one tap, and weights are panels of [tap][panel_width].

namespace tercel::cpu::TERCEL_ISA {

template <int rows, int vectors>
TERCEL_PORTABLE void depthwise_tile(const Product& product, const Patch& patch, const Pixel* pixels, int channel) {
  const float* inputs[rows];
  Vec sums[rows][vectors];
  start_tile(product, pixels, channel, inputs, sums);
  const float* panel =
      product.weights + int64_t{channel} / panel_width * product.depth * panel_width + channel % panel_width;
  Fetcher fetcher(product.ahead, 2 * rows * vectors, panel);
  for (const Segment *tap = patch.segments, *end = tap + patch.segment_count; tap != end; ++tap) {
    fetcher.fetch();
    const float* weights = panel + int64_t{tap->weight} * panel_width;
    const int64_t at = tap->input + channel;
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Vec weight = load(weights + v * lanes);
      TERCEL_UNROLL
      for (int r = 0; r < rows; ++r) sums[r][v] += load(inputs[r] + at + v * lanes) * weight;
    }
  }
  finish_tile(product, pixels, channel, sums);
}

template <int rows>
__attribute__((noinline)) void depthwise_tiles(const Product& shared, const Patch& shared_patch, const Pixel* pixels,
                                               int tiles) {
  const Product product = shared;
  const Patch patch = shared_patch;
  for (; tiles > 0; --tiles, pixels += rows) {
    int channel = 0;
    for (; channel + lanes < product.channels; channel += 2 * lanes)
      depthwise_tile<rows, 2>(product, patch, pixels, channel);
    if (channel < product.channels) depthwise_tile<rows, 1>(product, patch, pixels, channel);
  }
}

inline void depthwise(const Product& product, const Patch& patch) {
  constexpr int rows = 4;
  const int tiles = patch.pixel_count / rows, left = patch.pixel_count % rows;
  depthwise_tiles<rows>(product, patch, patch.pixels, tiles);
  depthwise_tiles<2>(product, patch, patch.pixels + tiles * rows, left / 2);
  depthwise_tiles<1>(product, patch, patch.pixels + patch.pixel_count - 1, left % 2);
}

template <int taps>
void depthwise_weight_grad_tile(const WeightGrad& job, const Segment* segments, const Pixel* pixels, int count) {
  int64_t offsets[taps];
  TERCEL_UNROLL
  for (int t = 0; t < taps; ++t) offsets[t] = segments[t].input;
  for (int channel = 0; channel < job.channels; channel += lanes) {
    Vec sums[taps] = {};
    Fetcher fetcher(job.ahead, 2 * taps, job.gradient);
    for (const Pixel* pixel = pixels; pixel != pixels + count; ++pixel) {
      const float* input = job.input + channel + pixel->input;
      const Vec dy = load(job.dy + channel + pixel->output);
      fetcher.fetch();
      TERCEL_UNROLL
      for (int t = 0; t < taps; ++t) sums[t] += load(input + offsets[t]) * dy;
    }
    TERCEL_UNROLL
    for (int t = 0; t < taps; ++t) {
      float* to = job.gradient + int64_t{segments[t].weight} * job.channels + channel;
      store(to, load(to) + sums[t], job.channels - channel);
    }
  }
}

inline void depthwise_weight_grad(const WeightGrad& job, const Patch& patch) {
  constexpr int most_taps = 9, chunk = 32;
  for (int first = 0; first < patch.pixel_count; first += chunk) {
    for (int tap = 0, parts = (patch.segment_count + most_taps - 1) / most_taps; parts > 0; --parts) {
      const int taps = (patch.segment_count - tap) / parts;
      with_constant<most_taps>(taps, [&](auto constant) {
        depthwise_weight_grad_tile<constant>(job, patch.segments + tap, patch.pixels + first,
                                             least(chunk, patch.pixel_count - first));
      });
      tap += taps;
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
