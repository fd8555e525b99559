#pragma once

#include "layers/layers.h"

namespace tercel {

// From [batch, frames, ...] to [batch * frames, ...], so that the layers which follow see one frame at a time.
Tensor frames_as_batch(Tensor sequences);

// A gated recurrent unit with PyTorch's equations and order of gates, run from a state of zero. It takes
// [batch * steps, ...], and gives the last state, [batch, units].
Tensor gru_layer(Layers layers, Tensor frames, int64_t steps, int64_t units);

}  // namespace tercel
