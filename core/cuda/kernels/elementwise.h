#pragma once

#include "core/cuda/kernels/body.h"
#include "core/plan/bodies.h"

namespace tercel::cuda {

// `factors` holds a scale for each channel, then an offset for each.
struct PixelsBody {
  int count, channels;
  const uint8_t* x;
  const float* factors;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const {
    y[i] = static_cast<float>(x[i]) * factors[i % channels] + factors[channels + i % channels];
  }
};

// Operands for timing a library's algorithms.
struct NoiseBody {
  int count;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const { y[i] = unit_float(mix(0, i)) - 0.5F; }
};

// One of the bodies that the CPU runs too.
template <class Body>
struct SharedBody {
  int count;
  Body body;
  BodyPointers pointers;

  TERCEL_PORTABLE void operator()(int i) const { body(pointers, i); }
};

}  // namespace tercel::cuda
