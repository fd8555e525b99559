#pragma once

#include "core/base/json.h"
#include "core/graph/graph.h"

namespace tercel {

// The ops and outputs of a graph that assigns nothing. docs/model-file.md gives the form.
Json graph_to_json(const Graph& graph);
// Every op is checked as if it were built by hand, and the variables against `store`.
Graph graph_from_json(const Json& json, std::shared_ptr<Store> store);

}  // namespace tercel
