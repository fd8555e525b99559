#pragma once

#include "layers/conv_block.h"

namespace tercel {

// DeepLabV3's atrous spatial pyramid pooling. It joins a 1x1 block, a 3x3 block for each dilation and a block on the
// mean of the map, and projects them to `channels`. The names are torchvision's.
Tensor aspp(const Layers& layers, Tensor x, int64_t channels, const std::vector<int>& dilations,
            const BlockStyle& style = {});

}  // namespace tercel
