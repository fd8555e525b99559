#pragma once

#include "core/graph/graph.h"
#include "core/onnx/file.h"

namespace tercel::onnx {

// The graph as it is in inference, in opset 17. Its inputs and outputs keep their names, types and order of axes.
File export_graph(const Graph& graph);

}  // namespace tercel::onnx
