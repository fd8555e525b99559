#pragma once

#include <utility>

#include "core/cpu/kernels/multiply.h"

// The convolution for few channels. Neighbouring lanes sum the even and the odd inputs of one channel, so a tile has
// twice the accumulators for the same broadcasts.

namespace tercel::cpu::TERCEL_ISA {

constexpr int most_paired_vectors = lanes == 16 ? 3 : 2;
constexpr int most_paired = most_paired_vectors * lanes / 2;

TERCEL_PORTABLE Vec splat_pair(const float* from) {
  using Pairs = int64_t __attribute__((vector_size(lanes * 4)));
  int64_t pair = 0;
  __builtin_memcpy(&pair, from, sizeof pair);
  return Vec(Pairs{} + pair);
}

template <int... lane>
TERCEL_PORTABLE Vec add_neighbours(Vec a, Vec b, std::integer_sequence<int, lane...> /*lanes*/) {
  return Vec{(2 * lane < lanes ? a : b)[2 * lane % lanes]...} +
         Vec{(2 * lane < lanes ? a : b)[2 * lane % lanes + 1]...};
}

template <int rows, int vectors>
__attribute__((noinline)) void multiply_pair_tiles(const Product& shared, const Patch& shared_patch,
                                                   const Pixel* pixels, int tiles) {
  const Product product = shared;
  const Patch patch = shared_patch;
  for (; tiles > 0; --tiles, pixels += rows) {
    const float* inputs[rows];
    Vec sums[rows][vectors + vectors % 2] = {};
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) inputs[r] = product.input + pixels[r].input;
    Fetcher fetcher(product.ahead, rows * vectors, product.weights);
    for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
      const float* weights = product.weights + int64_t{segment->weight} * panel_width;
      int64_t k = segment->input;
      const int64_t last = k + segment->length;
      do {
        TERCEL_UNROLL
        for (int r = 0; r < rows; ++r) {
          const Vec x = splat_pair(inputs[r] + k);
          TERCEL_UNROLL
          for (int v = 0; v < vectors; ++v) sums[r][v] += x * load(weights + v * lanes);
        }
        weights += 2 * panel_width;
        fetcher.fetch();
      } while ((k += 2) != last);
    }
    Vec totals[rows][(vectors + 1) / 2];
    start_tile(product, pixels, 0, inputs, totals);
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) {
      TERCEL_UNROLL
      for (int v = 0; v < vectors; v += 2)
        totals[r][v / 2] += add_neighbours(sums[r][v], sums[r][v + 1], std::make_integer_sequence<int, lanes>());
    }
    finish_tile(product, pixels, 0, totals);
  }
}

inline void multiply_pairs(const Product& product, const Patch& patch) {
  with_constant<most_paired_vectors>((2 * product.channels + lanes - 1) / lanes, [&](auto vectors) {
    const int tiles = patch.pixel_count / tile_pixels, left = patch.pixel_count % tile_pixels;
    const Pixel* rest = patch.pixels + tiles * tile_pixels;
    if (tiles > 0) multiply_pair_tiles<tile_pixels, vectors>(product, patch, patch.pixels, tiles);
    if (left > 1) multiply_pair_tiles<2, vectors>(product, patch, rest, left / 2);
    if (left % 2 == 1) multiply_pair_tiles<1, vectors>(product, patch, rest + left - 1, 1);
  });
}

}  // namespace tercel::cpu::TERCEL_ISA
