#pragma once

#include "layers/conv_block.h"

namespace tercel {

// Two 3x3 convolutions, each after its own normalisation and ReLU, plus a 1x1 shortcut from the plain input.
Tensor preactivated_block(Layers layers, Tensor x, int64_t channels, int stride, const BlockStyle& style);

}  // namespace tercel
