#pragma once

#include "core/cpu/kernels.h"

// The int8 kernels, compiled once for each instruction set from kernels/. Offsets are in elements, and loads may run
// past an array as those of the float kernels do.

namespace tercel::cpu {

// An Int8Ending, from some channel on.
struct Requantisation {
  int channels;
  const float *multiplier, *bias, *after_scale, *after_zero, *residual_scale;
  const uint8_t* residual;  // may be null
  Activation activation;
  uint8_t* bytes;  // one of these two is null
  float* floats;
};

// The sum for a pixel is start + the products of its patch. Segments count the weights as they are packed.
struct ByteProduct {
  const uint8_t* input;
  const int8_t* weights;
  int depth;
  const int32_t* start;  // for each channel: what takes the zero points out
  Requantisation ending;
  // If set, the patch's segments do not count: these are the offsets of each four of the inputs.
  const int32_t* fours = nullptr;
};

struct Int8Kernels {
  const char* name;
  int lanes;
  int panel_width;
  // Whether it takes any weights, and not only those with a `sum_load` of up to 1.
  bool takes_any_weights;

  // `multiply` takes panels of [depth / 8][panel_width / lanes][8 * lanes], and multiplies by the input less this.
  int input_shift;
  int (*place_in_eight)(int lane, int k);
  void (*multiply)(const ByteProduct& product, const Patch& patch);

  // `depthwise` takes blocks of 4 * lanes channels, each [1 + depth][8 * lanes] bytes: first where its 16-bit sums
  // start, then the taps.
  int depthwise_input_shift;
  bool splits_even_from_odd;  // channels; otherwise they lie in order
  void (*depthwise)(const ByteProduct& product, const Patch& patch);

  void (*rescale)(const uint8_t* x, const float* zero, int64_t rows, const Requantisation& ending);
  void (*quantise)(const float* x, int64_t rows, const Requantisation& ending);
  void (*max_pool)(const uint8_t* x, int channels, const Patch& patch, uint8_t* y);
  // Adds to `totals`.
  void (*sum_rows)(const uint8_t* x, int rows, int channels, uint32_t* totals);
};

}  // namespace tercel::cpu
