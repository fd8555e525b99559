#pragma once

#include "core/io/model.h"
#include "layers/losses.h"

namespace tercel {

// Each class's share of the pixels to the power of minus `power`, relative to the commonest class's.
std::vector<double> balancing_weights(const std::vector<int64_t>& class_pixels, double power);

// Cross-entropy as a mean over a batch's labelled pixels, weighed as in PyTorch, plus half of that for an auxiliary
// output. It adds the masks to the graph as `input`. With no weights, all classes count alike.
Tensor mask_loss(Graph graph, const Head& head, const std::string& input, const std::vector<double>& class_weights,
                 const BatchTotal& total);

}  // namespace tercel
