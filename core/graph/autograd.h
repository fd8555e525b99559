#pragma once

#include "core/graph/graph.h"

namespace tercel {

// Reverse-mode differentiation as a graph transform: appends the ops that compute the gradient of `loss`, which holds
// one value, by each tensor of `by`. A tensor that the loss does not depend on gets zeros.
std::vector<Tensor> grad(Tensor loss, const std::vector<Tensor>& by);

}  // namespace tercel
