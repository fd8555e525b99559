#pragma once

#include "layers/layers.h"

namespace tercel {

// The channels of each convolution.
struct Inception {
  int64_t conv1 = 1;
  int64_t reduce3 = 1, conv3 = 1;
  int64_t reduce5 = 0, conv5 = 0;  // 0 leaves the branch out
  int64_t pool = 1;
};

// GoogLeNet's module, with no normalisation. It joins a 1x1 convolution, a 3x3 and a 5x5 each after a 1x1 reduction,
// and a 1x1 after a max pool.
Tensor inception(Layers layers, Tensor x, const Inception& widths);

}  // namespace tercel
