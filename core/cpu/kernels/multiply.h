#pragma once

#include "core/cpu/kernels/vector.h"

// The convolution, forwards and for the input's gradient: pixels times packed weights, in register tiles.

namespace tercel::cpu::TERCEL_ISA {

// Six pixels is as many pointers as x86 has registers for. With two vectors that makes 12 accumulators, enough for two
// FMA pipes of latency 4. NEON keeps every pixel's input in a register too, so a sixth would spill.
#ifdef __aarch64__
constexpr int tile_pixels = 5, panel_vectors = 4;
#else
constexpr int tile_pixels = 6, panel_vectors = 2;
#endif
constexpr int panel_width = panel_vectors * lanes;

template <int rows, int vectors>
TERCEL_PORTABLE void start_tile(const Product& product, const Pixel* pixels, int channel, const float* (&inputs)[rows],
                                Vec (&sums)[rows][vectors]) {
  TERCEL_UNROLL
  for (int r = 0; r < rows; ++r) {
    inputs[r] = product.input + pixels[r].input;
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) sums[r][v] = product.bias ? load(product.bias + channel + v * lanes) : Vec{};
  }
}

// Out of line, so that a tile's rare case costs its usual one no registers.
__attribute__((noinline)) inline void copy_floats(const float* from, int count, float* to) {
  for (int c = 0; c < count; c += lanes) store(to + c, load(from + c), count - c);
}

// Adds the residual, activates and stores.
template <int rows, int vectors>
TERCEL_PORTABLE void finish_tile(const Product& product, const Pixel* pixels, int channel, Vec (&sums)[rows][vectors]) {
  if (product.residual) {
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) {
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) sums[r][v] += load(product.residual + pixels[r].output + channel + v * lanes);
    }
  }
  if (product.activation != Activation::none) {
    with_activation(product.activation, [&](auto activation) TERCEL_INLINE {
      TERCEL_UNROLL
      for (int r = 0; r < rows; ++r) {
        TERCEL_UNROLL
        for (int v = 0; v < vectors; ++v) sums[r][v] = activate(activation, sums[r][v]);
      }
    });
  }
  float* output = product.output + channel;
  const int room = product.channels - channel;
  if (has_masked_store || room >= vectors * lanes) {
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) {
      float* to = output + pixels[r].output;
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v)
        store(to + v * lanes, sums[r][v], has_masked_store && v == vectors - 1 ? room - v * lanes : lanes);
    }
    return;
  }
  float spilled[rows][vectors * lanes];
  TERCEL_UNROLL
  for (int r = 0; r < rows; ++r) {
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) store(spilled[r] + v * lanes, sums[r][v]);
  }
  for (int r = 0; r < rows; ++r) copy_floats(spilled[r], room, output + pixels[r].output);
}

// `rows` pixels by `vectors` vectors of channels, starting at `channel`. The accumulators stay in registers only
// because every loop over them is unrolled.
template <int rows, int vectors>
TERCEL_PORTABLE void multiply_tile(const Product& product, const Patch& patch, const Pixel* pixels, int channel) {
  const int64_t panel_size = int64_t{product.depth} * panel_width;
  const float* panel = product.weights + channel / panel_width * panel_size;
  const float* inputs[rows];
  Vec sums[rows][vectors];
  start_tile(product, pixels, channel, inputs, sums);
  Fetcher fetcher(product.ahead, rows * vectors, panel);

  for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
    const float* weights = panel + int64_t{segment->weight} * panel_width;
    int64_t k = segment->input;
    const int64_t last = k + segment->length;
    do {
      Vec w[vectors];
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v)
        w[v] = load(weights + v / panel_vectors * panel_size + v % panel_vectors * lanes);
      TERCEL_UNROLL
      for (int r = 0; r < rows; ++r) {
        const Vec x = splat(inputs[r][k]);
        TERCEL_UNROLL
        for (int v = 0; v < vectors; ++v) sums[r][v] += x * w[v];
      }
      weights += panel_width;
      fetcher.fetch();
    } while (++k != last);
  }

  finish_tile(product, pixels, channel, sums);
}

// The loop is in here, on copies that no store can touch, because a stem's tile is so short that a call would show.
template <int rows, int vectors>
__attribute__((noinline)) void multiply_tiles(const Product& product, const Patch& patch, const Pixel* pixels,
                                              int tiles, int channel) {
  const Product own_product = product;
  const Patch own_patch = patch;
  for (; tiles > 0; --tiles, pixels += rows) multiply_tile<rows, vectors>(own_product, own_patch, pixels, channel);
}

// Covers the patch with tiles of up to `most` pixels.
template <int most, int vectors>
TERCEL_PORTABLE void multiply_pixels(const Product& product, const Patch& patch, int channel) {
  // A tile of few pixels cannot hide the FMA's latency, so the last two may share theirs evenly.
  constexpr int fewest = most / 2 + 1;
  const int tiles = patch.pixel_count < fewest ? 0 : (patch.pixel_count - fewest) / most;
  if (tiles > 0) multiply_tiles<most, vectors>(product, patch, patch.pixels, tiles, channel);
  const Pixel* pixels = patch.pixels + tiles * most;
  for (int left = patch.pixel_count - tiles * most; left > 0;) {
    const int count = left > most ? (left + 1) / 2 : left;
    with_constant<most>(count, [&](auto rows) { multiply_tiles<rows, vectors>(product, patch, pixels, 1, channel); });
    left -= count;
    pixels += count;
  }
}

inline void multiply(const Product& product, const Patch& patch) {
  int channel = 0;
  // A corner of one sample has too few pixels to hide the FMA's latency, so it takes two panels at a time.
  for (; patch.pixel_count <= tile_pixels / 2 && channel + 2 * panel_width <= product.channels;
       channel += 2 * panel_width) {
    with_constant<tile_pixels / 2>(patch.pixel_count, [&](auto rows) {
      multiply_tiles<rows, 2 * panel_vectors>(product, patch, patch.pixels, 1, channel);
    });
  }
  for (; channel < product.channels; channel += panel_width) {
    const int left = (product.channels - channel + lanes - 1) / lanes;
    // For the same reason, a last vector joins the two before it.
    if constexpr (panel_vectors == 2) {
      if (left == 3) return multiply_pixels<4, 3>(product, patch, channel);
    }
    with_constant<panel_vectors>(left,
                                 [&](auto vectors) { multiply_pixels<tile_pixels, vectors>(product, patch, channel); });
  }
}

inline void gate_panel(const float* panel, const float* gates, int depth, float* gated) {
  for (int k = 0; k < depth; ++k, panel += panel_width, gated += panel_width) {
    const Vec gate = splat(gates[k]);
    TERCEL_UNROLL
    for (int v = 0; v < panel_vectors; ++v) store(gated + v * lanes, load(panel + v * lanes) * gate);
  }
}

inline float dot_run(const float* a, const float* b, int length) {
  constexpr int ways = 4;
  Vec sums[ways] = {};
  int k = 0;
  for (; k + ways * lanes <= length; k += ways * lanes) {
    TERCEL_UNROLL
    for (int v = 0; v < ways; ++v) sums[v] += load(a + k + v * lanes) * load(b + k + v * lanes);
  }
  for (; k + lanes <= length; k += lanes) sums[0] += load(a + k) * load(b + k);
  float total = sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
  for (; k < length; ++k) total += a[k] * b[k];
  return total;
}

inline void dot(const Product& product, const Patch& patch) {
  for (const Pixel* pixel = patch.pixels; pixel != patch.pixels + patch.pixel_count; ++pixel) {
    for (int channel = 0; channel < product.channels; ++channel) {
      const float* weights = product.weights + int64_t{channel} * product.depth;
      float total = product.bias ? product.bias[channel] : 0;
      for (const Segment* segment = patch.segments; segment != patch.segments + patch.segment_count; ++segment) {
        total += dot_run(product.input + pixel->input + segment->input, weights + segment->weight, segment->length);
      }
      if (product.residual) total += product.residual[pixel->output + channel];
      product.output[pixel->output + channel] = activate(product.activation, total);
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
