#pragma once

#include "core/cpu/kernels/multiply.h"

// Depthwise convolution of one panel of channels, from padded lines whose pixels are one panel apart. There are no
// edges to test for and every offset is a constant, so the loop is little but multiply-adds.

namespace tercel::cpu::TERCEL_ISA {

inline void copy_panel(const float* x, const Pixel* pixels, int count, float* y) {
  for (const Pixel* next = pixels; next != pixels + count; ++next) {
    const Pixel pixel = *next;
    TERCEL_UNROLL
    for (int v = 0; v < panel_vectors; ++v) store(y + pixel.output + v * lanes, load(x + pixel.input + v * lanes));
  }
}

// Adds one row of the window to one vector of channels of `count` neighbouring outputs.
template <int size, int stride, int count, class InputAt>
TERCEL_PORTABLE void convolve_line(const InputAt& input_at, const float* weights, Vec (&sums)[count]) {
  Vec taps[size];
  TERCEL_UNROLL
  for (int tap = 0; tap < size; ++tap) taps[tap] = in_register(load(weights + tap * panel_width));
  TERCEL_UNROLL
  for (int x = 0; x < (count - 1) * stride + size; ++x) {
    const Vec value = in_register(input_at(x));
    TERCEL_UNROLL
    for (int tap = 0; tap < size; ++tap) {
      if (x >= tap && (x - tap) % stride == 0 && (x - tap) / stride < count)
        sums[(x - tap) / stride] += value * taps[tap];
    }
  }
}

template <int count>
TERCEL_PORTABLE void activate_line(Activation activation, Vec (&values)[count]) {
  if (activation == Activation::none) return;
  with_activation(activation, [&](auto fixed) TERCEL_INLINE {
    TERCEL_UNROLL
    for (int i = 0; i < count; ++i) values[i] = activate(fixed, values[i]);
  });
}

template <int count>
TERCEL_PORTABLE Vec total_of(const Vec (&values)[count]) {
  Vec total = values[0];
  TERCEL_UNROLL
  for (int i = 1; i < count; ++i) total += values[i];
  return total;
}

// With each vector it fetches the one `next` floats on, if that is not 0.
template <int count>
TERCEL_PORTABLE void store_line(const Vec (&values)[count], float* to, int64_t stride, int room, int64_t next = 0) {
  if (has_masked_store || room >= lanes) {
    TERCEL_UNROLL
    for (int i = 0; i < count; ++i, to = opaque(to + stride)) {
      store(to, values[i], has_masked_store ? room : lanes);
      if (next != 0) __builtin_prefetch(to + next, 0, 2);
    }
    return;
  }
  float spilled[count * lanes];
  TERCEL_UNROLL
  for (int i = 0; i < count; ++i) store(spilled + i * lanes, values[i]);
  for (int i = 0; i < count; ++i) copy_floats(spilled + i * lanes, room, to + i * stride);
}

template <int size, int stride, int count>
__attribute__((noinline)) void depthwise_run(const Product& shared, const DepthwiseLines& shared_lines,
                                             DepthwiseLines::Run run) {
  const Product product = shared;
  const DepthwiseLines lines = shared_lines;
  for (int y = 0; y < lines.row_count; ++y) {
    const DepthwiseLines::Row& row = lines.rows[y];
    const float* input = product.input + run.input;
    float* output = product.output + y * lines.row_stride + run.output;
    for (int tile = 0; tile < run.tiles; ++tile) {
      for (int c = 0; c < product.channels; c += lanes) {
        const Vec bias = product.bias ? load(product.bias + c) : Vec{};
        Vec sums[count];
        TERCEL_UNROLL
        for (int i = 0; i < count; ++i) sums[i] = bias;
        const float* weights = product.weights + row.first_tap * size * panel_width + c;
        for (int tap = 0; tap < row.taps; ++tap, weights += size * panel_width) {
          const float* line = opaque(input + row.lines[tap] + c);
          convolve_line<size, stride>([line](int x) TERCEL_INLINE { return load(line + x * panel_width); }, weights,
                                      sums);
        }
        activate_line(product.activation, sums);
        if (lines.totals) {
          float* total = lines.totals + y * lines.totals_stride + c;
          store(total, total_of(sums) + (run.output == 0 && tile == 0 ? Vec{} : load(total)));
        }
        store_line(sums, output + c, lines.pixel_stride, product.channels - c, lines.next);
      }
      input += count * stride * panel_width;
      output += count * lines.pixel_stride;
    }
  }
}

inline void depthwise_lines(const Product& product, const DepthwiseLines& lines) {
  for (const DepthwiseLines::Run* run = lines.runs; run != lines.runs + lines.run_count; ++run) {
    with_constant<DepthwiseLines::longest_tile>(run->length, [&](auto count) {
      with_constant<2>(lines.stride, [&](auto stride) {
        constexpr int length = decltype(count)::value;
        (lines.size == 3 ? depthwise_run<3, stride, length> : depthwise_run<5, stride, length>)(product, lines, *run);
      });
    });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
