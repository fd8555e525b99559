#pragma once

#include "core/cpu/int8/kernels/requantise.h"

// Dense and depthwise convolution of bytes, in register tiles.

namespace tercel::cpu::TERCEL_ISA {

constexpr int panel_width = panel_vectors * lanes;

struct DenseTile {
  static constexpr int most_pixels = tile_pixels, most_vectors = panel_vectors;

  template <int rows, int vectors>
  static TERCEL_PORTABLE void sum(const ByteProduct& product, const Patch& patch, const uint8_t* const (&inputs)[rows],
                                  int channel, Ints (&sums)[rows][vectors]) {
    const int8_t* panel = product.weights + int64_t{channel} * product.depth;
    for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
      const int8_t* weights = panel + int64_t{segment->weight} * panel_width;
      int64_t k = segment->input;
      const int64_t last = k + segment->length;
      do {
        Weights w[vectors];
        for_tile<1, vectors>([&](int, int v) TERCEL_INLINE { w[v] = load_weights(weights + v * 8 * lanes); });
        TERCEL_UNROLL
        for (int r = 0; r < rows; ++r) {
          const Eight x(inputs[r] + k);
          for_tile<1, vectors>([&](int, int v) TERCEL_INLINE { sums[r][v] = add_products(sums[r][v], x, w[v]); });
        }
        weights += 8 * panel_width;
      } while ((k += 8) < last);
    }
  }
};

struct DepthwiseTile {
  static constexpr int most_pixels = 3, most_vectors = 4;

  template <int rows, int vectors>
  static TERCEL_PORTABLE void sum(const ByteProduct& product, const Patch& patch, const uint8_t* const (&inputs)[rows],
                                  int channel, Ints (&sums)[rows][vectors]) {
    constexpr int64_t tap_bytes = 8 * lanes;
    const int8_t* block = product.weights + int64_t{2} * channel * (1 + product.depth);
    TapSums taps[rows];
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE { taps[r] = TapSums(block); });
    for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
      const int8_t* weights = block + (1 + segment->weight) * tap_bytes;
      const int64_t at = segment->input + channel;
      for_tile<rows, 1>([&](int r, int) TERCEL_INLINE { taps[r].add(inputs[r] + at, weights); });
    }
    for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE { sums[r][v] += taps[r].vector(v); });
  }
};

// All the channels of a few pixels, then the next few. It works on copies that no store can touch.
template <class Tile, int rows>
__attribute__((noinline)) void run_tiles(const ByteProduct& shared, const Patch& shared_patch, const Pixel* pixels,
                                         int tiles) {
  const ByteProduct product = shared;
  const Patch patch = shared_patch;
  for (; tiles > 0; --tiles, pixels += rows) {
    const uint8_t* inputs[rows];
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE { inputs[r] = product.input + pixels[r].input; });
    for_each_stretch<Tile::most_vectors>(product.ending.channels, [&](int channel, auto vectors) TERCEL_INLINE {
      Ints sums[rows][vectors];
      for_tile<rows, vectors>([&](int r, int v)
                                  TERCEL_INLINE { sums[r][v] = load(product.start + channel + v * lanes); });
      Tile::sum(product, patch, inputs, channel, sums);
      Vec y[rows][vectors];
      for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE { y[r][v] = to_floats(sums[r][v]); });
      requantise(product.ending, y, [&](int r) TERCEL_INLINE { return int64_t{pixels[r].output}; }, channel);
    });
  }
}

template <class Tile>
void convolve(const ByteProduct& product, const Patch& patch) {
  const int tiles = patch.pixel_count / Tile::most_pixels, left = patch.pixel_count % Tile::most_pixels;
  if (tiles > 0) run_tiles<Tile, Tile::most_pixels>(product, patch, patch.pixels, tiles);
  if (left == 0) return;
  with_constant<Tile::most_pixels - 1>(
      left, [&](auto rows) { run_tiles<Tile, rows>(product, patch, patch.pixels + tiles * Tile::most_pixels, 1); });
}

}  // namespace tercel::cpu::TERCEL_ISA
