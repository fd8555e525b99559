#include "core/passes/uses.h"

namespace tercel {

Uses::Uses(const Graph& graph)
    : readers_(graph.tensors().size()), as_result_(readers_.size()), fixed_(readers_.size(), true) {
  for (const Tensor result : graph.results()) ++as_result_[result.id()];
  for (const Assignment& assignment : graph.assignments()) fixed_[assignment.variable.id()] = false;
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is("input")) fixed_[tensor.id()] = false;
    for (const Tensor input : tensor.inputs()) {
      readers_[input.id()].push_back(tensor);
      if (!fixed(input)) fixed_[tensor.id()] = false;
    }
  }
}

bool is_per_channel(Tensor small, Tensor large) {
  return small.rank() > 0 && small.rank() <= large.rank() && small.size() == small.dim(-1) &&
         small.dim(-1) == large.dim(-1);
}

}  // namespace tercel
