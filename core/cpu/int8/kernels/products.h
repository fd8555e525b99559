#pragma once

#include "core/cpu/int8/kernels/requantise.h"

// Dense and depthwise convolution of bytes, in register tiles.

namespace tercel::cpu::TERCEL_ISA {

constexpr int panel_width = panel_vectors * lanes;

// A tile's `sum` takes the rows' inputs, and calls finish(first row, sums) for all its rows or for one at a time.

struct DenseTile {
  static constexpr int most_pixels = tile_pixels, most_vectors = panel_vectors;

  template <int vectors, int rows, class Finish>
  static TERCEL_PORTABLE void sum(const ByteProduct& product, const Patch& patch, const uint8_t* const (&inputs)[rows],
                                  int channel, const Finish& finish) {
    Ints sums[rows][vectors];
    for_tile<rows, vectors>([&](int r, int v)
                                TERCEL_INLINE { sums[r][v] = load(product.start + channel + v * lanes); });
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
    finish(0, sums);
  }
};

struct DepthwiseTile {
  static constexpr int most_pixels = 4, most_vectors = 4;

  template <int vectors, int rows, class Finish>
  static TERCEL_PORTABLE void sum(const ByteProduct& product, const Patch& patch, const uint8_t* const (&inputs)[rows],
                                  int channel, const Finish& finish) {
    constexpr int64_t tap_bytes = 8 * lanes;
    const int8_t* block = product.weights + int64_t{2} * channel * (1 + product.depth);
    TapSums taps[rows];
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE { taps[r] = TapSums(block); });
    for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
      const int8_t* weights = block + tap_bytes + segment->weight * tap_bytes;
      const int64_t at = int64_t{segment->input} + channel;
      for_tile<rows, 1>([&](int r, int) TERCEL_INLINE { taps[r].add(inputs[r] + at, weights); });
    }
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE {
      Ints sums[1][vectors];
      for_tile<1, vectors>([&](int, int v) TERCEL_INLINE {
        sums[0][v] = taps[r].vector(v) + load(product.start + channel + v * lanes);
      });
      finish(r, sums);
    });
  }
};

// All the channels of a few pixels, then the next few. It works on copies that no store can touch.
template <class Tile, class Known, int rows>
__attribute__((noinline)) void run_tiles(const ByteProduct& shared, const Patch& shared_patch, const Pixel* pixels,
                                         int tiles) {
  const ByteProduct product = shared;
  const Patch patch = shared_patch;
  for (; tiles > 0; --tiles, pixels += rows) {
    const uint8_t* inputs[rows];
    int64_t outputs[rows];
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE {
      inputs[r] = product.input + pixels[r].input;
      outputs[r] = pixels[r].output;
    });
    for_each_stretch<Tile::most_vectors>(product.ending.channels, [&](int channel, auto vectors) TERCEL_INLINE {
      const auto finish = [&]<int count, int width>(int first, const Ints(&sums)[count][width]) TERCEL_INLINE {
        Vec y[count][width];
        for_tile<count, width>([&](int r, int v) TERCEL_INLINE { y[r][v] = to_floats(sums[r][v]); });
        requantise<Known>(product.ending, y, [&](int r) TERCEL_INLINE { return outputs[first + r]; }, channel);
      };
      Tile::template sum<vectors>(product, patch, inputs, channel, finish);
    });
  }
}

// What is left over goes two pixels at a time, then one: each other size would be more code than it is worth.
template <class Tile>
void convolve(const ByteProduct& product, const Patch& patch) {
  const int tiles = patch.pixel_count / Tile::most_pixels, left = patch.pixel_count % Tile::most_pixels;
  const Pixel* end = patch.pixels + patch.pixel_count;
  if (tiles > 0) {
    with_ending(product.ending, [&]<class Known>(Known) {
      run_tiles<Tile, Known, Tile::most_pixels>(product, patch, patch.pixels, tiles);
    });
  }
  if (left >= 2) run_tiles<Tile, AnyEnding, 2>(product, patch, end - left, left / 2);
  if (left % 2 == 1) run_tiles<Tile, AnyEnding, 1>(product, patch, end - 1, 1);
}

}  // namespace tercel::cpu::TERCEL_ISA
