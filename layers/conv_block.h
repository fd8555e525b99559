#pragma once

#include "layers/layers.h"

namespace tercel {

// The conventions in which a Keras network and a PyTorch one differ.
struct BlockStyle {
  bool same_padding = false;
  BatchNormOptions batch_norm;
  Init wide_init = Init::fan_in_uniform;  // the convolutions larger than 1x1
  Init other_init = Init::fan_in_uniform;

  // Padded so that only the stride shrinks the map.
  WindowOptions window(int size, int stride, int dilation = 1, int groups = 1) const {
    return {.stride = stride, .pad = size / 2 * dilation, .same = same_padding, .dilation = dilation, .groups = groups};
  }
};

// An activation function, such as `relu`.
using Nonlinearity = Tensor (*)(Tensor);
inline Tensor linear(Tensor x) { return x; }

struct ConvBlock {
  int64_t channels = 1;
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int groups = 1;
  Nonlinearity activation = relu;
};

// A convolution with no bias, batch normalisation and an activation. The first two are named by their places in a
// PyTorch Sequential: `position`, and the one after it.
Tensor conv_block(Layers layers, Tensor x, const ConvBlock& block, const BlockStyle& style = {}, int position = 0);

// A filter of its own for each channel of x.
ConvBlock depthwise(Tensor x, int size, int stride, int dilation, Nonlinearity activation);

// The mean of each channel over the map, which is left as a single pixel.
Tensor global_average(Tensor x);

}  // namespace tercel
