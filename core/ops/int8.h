#pragma once

#include "core/graph/graph.h"

// The primitives that compute on bytes. `use_integers` makes them from the ops of levels.h; no file holds them.

namespace tercel {

// A tensor of bytes, and for each channel the byte that stands for level 0.
struct ByteTensor {
  Tensor values, zero;

  explicit operator bool() const { return static_cast<bool>(values); }
};

// What becomes of a sum, in float32, with each of these multiply-adds fused:
//
//   z = sum * multiplier + bias [+ residual * residual_scale]
//   y = z, or with an activation: activation(z) * after_scale + after_zero
//
// and with `to_bytes`, y is rounded and kept within [0, 255]. The residual is bytes, and all else has a value for each
// channel. Where the sums are not a convolution's, each sample may have a multiplier of its own.
struct Int8Ending {
  Tensor multiplier, bias, after_scale, after_zero, residual_scale, residual;
  Activation activation = Activation::none;
  bool to_bytes = true;

  static Int8Ending of(Tensor op);
};

// Sums (x - zero) * weights, which are levels. `window` is the attributes of a conv.
Tensor int8_conv(const ByteTensor& x, Tensor weights, const Attributes& window, const Int8Ending& ending);
// The sum is x - zero.
Tensor int8_rescale(const ByteTensor& x, const Int8Ending& ending);
// The sum is x, which is floats.
Tensor int8_quantise(Tensor x, const Int8Ending& ending);

// There are also int8_max_pool(x) and int8_concat(x...), with the attributes of their float namesakes, and
// int8_sum(x, zero), which sums x - zero over all axes but the first and the last, and gives floats.

}  // namespace tercel
