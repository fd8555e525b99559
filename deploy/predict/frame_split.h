#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace tercel {

// A sequence model cut where its frames first meet, so that each frame's features are computed once.
struct FrameSplit {
  Graph per_frame;                    // from a window of one frame to its features
  Graph window;                       // from the features of a whole window, oldest first, to the model's outputs
  std::vector<std::string> features;  // the outputs of the one, which are the inputs of the other
};

// Nothing, unless the network starts by folding its frames into the batch axis and works on each alone.
std::optional<FrameSplit> split_by_frame(const Graph& graph, int frames);

}  // namespace tercel
