#pragma once

#include <span>

#include "core/graph/graph.h"
#include "core/ops/window.h"

namespace tercel::int8 {

// The finest step at which the filter's levels take no more than `room` of the fast kernels' 16-bit sums.
// `levels` gets those.
float round_filter(std::span<const float> filter, const Window& window, float room, std::span<float> levels);

// After training: puts every int8 weight of the graph back on its levels, within what the fast kernels take.
void settle_weights(const Graph& graph);

// The geometry of a convolution whose batch is still open.
Window open_window_of(Tensor conv);

}  // namespace tercel::int8
