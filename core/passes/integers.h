#pragma once

#include "core/graph/graph.h"

namespace tercel {

// For inference on the CPU, before `lower`. Levels become bytes, and what computes on them the primitives of
// ops/int8.h. Whatever it does not recognise reads them as floats, so any graph keeps its meaning.
Graph use_integers(const Graph& graph);

// The activation that the op is, if any.
Activation activation_of(Tensor tensor);

// Whether `small` has one value for each sample and channel of `large`, as in squeeze-excite.
bool is_gate(Tensor small, Tensor large);

// Whether the op sums over all axes but the first and the last, or joins tensors along the last.
bool sums_pixels(Tensor tensor);
bool joins_channels(Tensor tensor);

}  // namespace tercel
