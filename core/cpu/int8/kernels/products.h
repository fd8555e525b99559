#pragma once

#include "core/cpu/int8/kernels/requantise.h"

// Dense and depthwise convolution of bytes, in register tiles.

namespace tercel::cpu::TERCEL_ISA {

constexpr int panel_width = panel_vectors * lanes;

// A tile's `sum` takes the rows' inputs, and calls finish(first row, sums) for all its rows or for one at a time.

template <int vectors>
struct DenseTile {
  static constexpr int most_pixels = tile_pixels(vectors);

  template <class Call>
  static TERCEL_PORTABLE void for_channels(int first, int last, const Call& call) {
    for (int channel = first; channel < last; channel += vectors * lanes) call(channel, Constant<vectors>());
  }

  template <int /*width*/, int rows, class Finish>
  static TERCEL_PORTABLE void sum(const ByteProduct& product, const Patch& patch, const uint8_t* const (&inputs)[rows],
                                  int channel, const Finish& finish) {
    Ints sums[rows][vectors];
    for_tile<rows, vectors>([&](int r, int v)
                                TERCEL_INLINE { sums[r][v] = load(product.start + channel + v * lanes); });
    const int64_t in_panel = vectors < panel_vectors ? channel % panel_width : 0,
                  panel_size = int64_t{product.depth} * panel_width;
    const int8_t* panel = product.weights + (channel - in_panel) * product.depth + in_panel * 8;
    // read(a row's input, k) gives its eight from k on.
    const auto add = [&](const int8_t* weights, int64_t k, int64_t last, const auto& read) TERCEL_INLINE {
      const auto step = [&]<int eights>(Constant<eights>) TERCEL_INLINE {
        Weights w[eights][vectors];
        for_tile<eights, vectors>([&](int e, int v) TERCEL_INLINE {
          w[e][v] = load_weights(weights + v / panel_vectors * panel_size +
                                 8 * (e * panel_width + v % panel_vectors * lanes));
        });
        for_tile<rows, 1>([&](int r, int) TERCEL_INLINE {
          const Eight x = read(inputs[r], k), next = read(inputs[r], k + 8 * (eights - 1));
          for_tile<1, vectors>([&](int, int v) TERCEL_INLINE {
            if constexpr (eights == 1) sums[r][v] = add_products(sums[r][v], x, w[0][v]);
            if constexpr (eights == 2) sums[r][v] = add_products(sums[r][v], x, w[0][v], next, w[1][v]);
          });
        });
        weights += 8 * eights * panel_width;
        k += 8 * eights;
      };
      while (k + 8 * (eights_a_step - 1) < last) step(Constant<eights_a_step>());
      if (eights_a_step > 1 && k < last) step(Constant<1>());
    };
    if (product.fours) {
      add(panel, 0, product.depth, [&](const uint8_t* x, uint64_t k) TERCEL_INLINE {
        return Eight(x + product.fours[k / 4], x + product.fours[k / 4 + 1]);
      });
    } else {
      for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
        add(panel + int64_t{segment->weight} * panel_width, segment->input, int64_t{segment->input} + segment->length,
            [](const uint8_t* x, int64_t k) TERCEL_INLINE { return Eight(x + k); });
      }
    }
    finish(0, sums);
  }
};

struct DepthwiseTile {
  static constexpr int most_pixels = 4;

  template <class Call>
  static TERCEL_PORTABLE void for_channels(int /*first*/, int last, const Call& call) {
    for_each_stretch<4>(last, call);
  }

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
                                         int tiles, int first_channel, int last_channel) {
  const ByteProduct product = shared;
  const Patch patch = shared_patch;
  for (; tiles > 0; --tiles, pixels += rows) {
    const uint8_t* inputs[rows];
    int64_t outputs[rows];
    for_tile<rows, 1>([&](int r, int) TERCEL_INLINE {
      inputs[r] = product.input + pixels[r].input;
      outputs[r] = pixels[r].output;
    });
    Tile::for_channels(first_channel, last_channel, [&](int channel, auto vectors) TERCEL_INLINE {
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
void convolve(const ByteProduct& product, const Patch& patch, int first, int last) {
  if (first >= last) return;
  const int tiles = patch.pixel_count / Tile::most_pixels, left = patch.pixel_count % Tile::most_pixels;
  const Pixel* end = patch.pixels + patch.pixel_count;
  if (tiles > 0) {
    with_ending(product.ending, [&]<class Known>(Known) {
      run_tiles<Tile, Known, Tile::most_pixels>(product, patch, patch.pixels, tiles, first, last);
    });
  }
  if constexpr (Tile::most_pixels > 2) {
    if (left >= 2) run_tiles<Tile, AnyEnding, 2>(product, patch, end - left, left / 2, first, last);
  }
  if (left % 2 == 1) run_tiles<Tile, AnyEnding, 1>(product, patch, end - 1, 1, first, last);
}

// The widest tiles first, since they spread the fewest inputs for each product.
inline void multiply(const ByteProduct& product, const Patch& patch) {
  const int vectors = (product.ending.channels + lanes - 1) / lanes;
  const int in_fours = vectors / 4 * 4 * lanes, in_twos = vectors / 2 * 2 * lanes;
  convolve<DenseTile<4>>(product, patch, 0, in_fours);
  convolve<DenseTile<2>>(product, patch, in_fours, in_twos);
  convolve<DenseTile<1>>(product, patch, in_twos, product.ending.channels);
}

inline void depthwise(const ByteProduct& product, const Patch& patch) {
  convolve<DepthwiseTile>(product, patch, 0, product.ending.channels);
}

}  // namespace tercel::cpu::TERCEL_ISA
