#pragma once

#include "layers/layers.h"

namespace tercel {

// The conventions in which a Keras network and a PyTorch one differ.
struct BlockStyle {
  bool same_padding = false;
  BatchNormOptions batch_norm;
  Init wide_init = Init::fan_in_uniform;  // the 3x3 convolutions
  Init other_init = Init::fan_in_uniform;

  WindowOptions window(int size, int stride) const { return {.stride = stride, .pad = size / 2, .same = same_padding}; }
};

// Two 3x3 convolutions, each after its own normalisation and ReLU, plus a 1x1 shortcut from the plain input.
Tensor preactivated_block(Layers layers, Tensor x, int64_t channels, int stride, const BlockStyle& style);

}  // namespace tercel
