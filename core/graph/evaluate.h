#pragma once

#include <map>

#include "core/graph/graph.h"

namespace tercel {

using Values = std::map<std::string, Array>;

// Runs a graph of primitives with fixed shapes through the ops' references, in f32 or f64. `feeds` holds the inputs,
// and any variables that should not come from the store. The result holds the outputs, and the new values of assigned
// variables, by name; the store is left as it is.
Values evaluate(const Graph& graph, const Values& feeds, DType precision = DType::f64);

// Runs one op's reference into `result`, which it clears first.
void run_reference(Tensor tensor, const std::vector<View>& inputs, const View& result, DType precision);

}  // namespace tercel
