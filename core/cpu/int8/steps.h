#pragma once

#include "core/cpu/int8/kernels.h"
#include "core/cpu/lowering.h"

namespace tercel::cpu {

// Adds the steps that write `tensor` and returns true, if it is one of the primitives of ops/int8.h.
bool emit_int8(Lowering& lowering, const Int8Kernels& kernels, Tensor tensor);

void emit_int8_conv(Lowering& lowering, const Int8Kernels& fast, Tensor tensor);

// What the ending of a step's op reads and writes.
class EndingPlaces {
 public:
  explicit EndingPlaces(Step& step);

  // For `channels` channels from `channel` on, at the pixel whose offset is given.
  Requantisation at(int64_t pixel, int64_t channel, int channels) const;

 private:
  Place multiplier_, bias_, after_scale_, after_zero_, residual_scale_, residual_, y_;
  Activation activation_;
  bool to_bytes_;
};

}  // namespace tercel::cpu
