#pragma once

#include "layers/residual.h"
#include "models/heads.h"

namespace tercel {

// The trunk that DroNet and PMTD-Net share, up to its ReLU and dropout: 128 channels at about 1/32 of the image's size.
Tensor resnet8_trunk(const Config& options, Layers layers, Tensor images, BlockStyle style);

}  // namespace tercel
