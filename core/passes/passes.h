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

// For a back end that runs steps depth first, after the others. A normalised and activated value costs less to work out
// again than to fetch from memory, so readers beyond the next sum over the batch, such as the backward pass, get a copy
// of their own. That halves what a training step stores.
Graph recompute(const Graph& graph);

// For a back end that packs the weights of a product. Where a dense layer in training has many more weights than the
// batch has rows, the two change places, so that it is the rows that are packed.
Graph turn_dense_layers(const Graph& graph, int64_t least_bytes);

}  // namespace tercel
