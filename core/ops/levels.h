#pragma once

#include <span>

#include "core/ops/window.h"

// The ops that make a graph an int8 one. Their results are floats that hold whole numbers, so the graph still runs, and
// trains, anywhere. A gradient passes straight through the rounding. docs/int8.md defines the format.

namespace tercel {

class Graph;

// round(x), kept within [-zero, 255 - zero]. `zero` is a whole number from 0 to 255 for each channel.
Tensor byte_levels(Tensor x, Tensor zero);

// round(weight / weight_level), kept within [-127, 127]. The unit gives weights their usual size, so that the usual
// learning rates suit them.
Tensor weight_levels(Tensor weight);
inline constexpr float weight_level = 1.0F / 1024;

bool is_int8(const Graph& graph);

// Where a tap's inputs are no whole number of eights, as in an image, kernels gather them in fours. This is then the
// length of the filter's runs, each of which lies together in the input and is padded to whole fours. Otherwise it is
// 0.
int gathered_run(const Window& window);

// How much of a 16-bit sum the fast kernels would need for this filter of levels. Up to 1 they are exact.
float sum_load(std::span<const float> filter, const Window& window);

}  // namespace tercel
