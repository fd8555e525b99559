#pragma once

#include "layers/residual.h"
#include "models/networks.h"

namespace tercel {

// The trunk that DroNet and PMTD-Net share, up to its ReLU and dropout: 128 channels at about 1/32 of the image's size.
Tensor resnet8_trunk(const Config& options, Layers layers, Tensor images, BlockStyle style);

// A dense layer for each head.
std::vector<Tensor> dense_heads(const Layers& layers, Tensor features, const std::vector<Head>& heads, Init init);

}  // namespace tercel
