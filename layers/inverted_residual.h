#pragma once

#include "layers/conv_block.h"

namespace tercel {

// Scales each channel by a gate that two small layers work out from the means of all channels.
Tensor squeeze_excite(Layers layers, Tensor x, int64_t squeezed, Init init = Init::fan_in_uniform);

struct InvertedResidual {
  int64_t expanded = 1;
  int64_t channels = 1;
  int size = 3;
  int stride = 1;
  int dilation = 1;
  int64_t squeezed = 0;  // the width of its squeeze-excite, or 0 for none
  Nonlinearity activation = relu6;
  // torchvision numbers the projection's two layers along with the other parts in MobileNetV2, and nests them in V3.
  bool nests_projection = true;
};

// MobileNet's block: a 1x1 expansion unless x is that wide already, a depthwise convolution, squeeze-excite and a
// linear 1x1 projection. It adds x where the shape stays the same. The parts that it has are numbered from 0.
Tensor inverted_residual(const Layers& layers, Tensor x, const InvertedResidual& block, const BlockStyle& style = {});

}  // namespace tercel
