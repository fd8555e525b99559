#pragma once

#include "core/graph/graph.h"

namespace tercel {

// Who reads each tensor of a graph, and which tensors change from run to run.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  const std::vector<Tensor>& readers(Tensor tensor) const { return readers_[tensor.id()]; }
  // How many outputs and assignments it is the value of.
  int as_result(Tensor tensor) const { return as_result_[tensor.id()]; }
  bool used_once(Tensor tensor) const { return readers(tensor).size() + as_result(tensor) == 1; }
  // True when it depends only on constants and on variables that the graph does not assign. Such a value is folded:
  // computed once, and again only if the store changes.
  bool fixed(Tensor tensor) const { return fixed_[tensor.id()]; }

 private:
  std::vector<std::vector<Tensor>> readers_;
  std::vector<int> as_result_;
  std::vector<bool> fixed_;
};

// Whether `small`, broadcast against `large`, holds one value for each channel.
bool is_per_channel(Tensor small, Tensor large);

}  // namespace tercel
