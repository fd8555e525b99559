#include "core/passes/passes.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

// Every sample must be seen before anything can go on.
bool is_barrier(Tensor tensor) { return tensor.is("moments") || tensor.is("normalise_sums") || tensor.is("sum"); }

bool is_origin(Tensor tensor) { return tensor.is("normalise") || tensor.is("from_pixels"); }

// The only operand of an activation or a scaling that is as large as its result.
Tensor large_operand(Tensor tensor) {
  if (tensor.is("relu") || tensor.is("relu6") || tensor.is("hard_swish")) return tensor.input(0);
  if (!tensor.is("multiply") || tensor.input(0).size() == tensor.input(1).size()) return {};
  const Tensor larger = tensor.input(tensor.input(0).size() > tensor.input(1).size() ? 0 : 1);
  return larger.shape() == tensor.shape() ? larger : Tensor();
}

bool is_cheap(Tensor tensor) { return tensor && (is_origin(tensor) || is_cheap(large_operand(tensor))); }

// The number of the stretch keeps a copy from merging with the original.
Tensor copy_for(int stretch, Tensor cheap, Rewriter& now) {
  if (is_origin(cheap)) return now.copy(cheap, Attributes(cheap.attributes()).set_integer("stretch", stretch));
  std::vector<Tensor> inputs;
  for (const Tensor input : cheap.inputs())
    inputs.push_back(input.same_as(large_operand(cheap)) ? copy_for(stretch, input, now) : now(input));
  return now.graph().add(cheap.op(), inputs, cheap.attributes());
}

}  // namespace

Graph recompute(const Graph& graph) {
  std::vector<int> stretches;  // for each tensor, the barriers before it
  int barriers = 0;
  for (const Tensor tensor : graph.tensors()) {
    stretches.push_back(barriers);
    barriers += is_barrier(tensor) ? 1 : 0;
  }
  return clone(rewrite(graph, [&](Tensor old, Rewriter& now) {
    const int stretch = stretches[old.id()];
    const auto is_far = [&](Tensor input) { return stretches[input.id()] < stretch && is_cheap(input); };
    if (std::ranges::none_of(old.inputs(), is_far)) return Tensor();
    std::vector<Tensor> inputs;
    for (const Tensor input : old.inputs())
      inputs.push_back(is_far(input) ? copy_for(stretch, input, now) : now(input));
    return now.graph().add(old.op(), inputs, old.attributes());
  }));
}

}  // namespace tercel
