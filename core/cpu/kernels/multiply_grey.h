#pragma once

#include "core/cpu/kernels/depthwise_lines.h"

// The convolution of a row of an image with one channel. Neighbouring windows share their inputs, so each is loaded
// once for all its taps. The sums are in the same order as those of `multiply`.

namespace tercel::cpu::TERCEL_ISA {

constexpr int grey_tile = DepthwiseLines::longest_tile;

template <int size, int stride>
__attribute__((noinline)) void multiply_grey_tiles(const Product& shared, const Patch& shared_patch) {
  const Product product = shared;
  const Patch patch = shared_patch;
  for (int channel = 0; channel < product.channels; channel += lanes) {
    const float* panel =
        product.weights + int64_t{channel} / panel_width * product.depth * panel_width + channel % panel_width;
    const Vec bias = product.bias ? load(product.bias + channel) : Vec{};
    for (int first = 0; first < patch.pixel_count; first += grey_tile) {
      // The last tile overlaps the one before.
      const Pixel* pixels = patch.pixels + least(first, patch.pixel_count - grey_tile);
      const float* input = product.input + pixels->input;
      Vec sums[grey_tile];
      TERCEL_UNROLL
      for (int i = 0; i < grey_tile; ++i) sums[i] = bias;
      for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
        const float* line = opaque(input + segment->input);
        convolve_line<size, stride>([line](int x) TERCEL_INLINE { return splat(line[x]); },
                                    opaque(panel + int64_t{segment->weight} * panel_width), sums);
      }
      activate_line(product.activation, sums);
      store_line(sums, product.output + pixels->output + channel, product.channels, product.channels - channel);
    }
  }
}

inline void multiply_grey(const Product& product, const Patch& patch) {
  if (patch.pixel_count < grey_tile) return multiply(product, patch);
  with_constant<2>(patch.pixels[1].input - patch.pixels[0].input, [&](auto stride) {
    (patch.segments->length == 3 ? multiply_grey_tiles<3, stride> : multiply_grey_tiles<5, stride>)(product, patch);
  });
}

}  // namespace tercel::cpu::TERCEL_ISA
