#pragma once

#include <map>

#include "core/graph/graph.h"

// The passes that `compile` runs for every back end, in this order. Each returns a new graph over the same store.

namespace tercel {

// Fixes the batch size, gives the named inputs new shapes, and works out every other shape again.
Graph bind_shapes(const Graph& graph, int64_t batch, const std::map<std::string, Shape>& shapes = {});

// Leaves only primitives.
Graph lower(const Graph& graph, Mode mode);

// Algebra that saves work: a fixed scale and shift, which is what batch normalisation is in inference, move into the
// convolution before them.
Graph simplify(const Graph& graph);

// Gives kernels less to handle: every broadcast and sum covers one run of adjacent axes (see `Spread`), and every
// result has memory of its own.
Graph legalise(const Graph& graph);

}  // namespace tercel
