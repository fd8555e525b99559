#include "core/base/error.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"

namespace tercel {

namespace {

// The weights after a reshape belong to the places of one map, even where another has as many elements.
void check_same_map(Tensor before, Tensor now) {
  if (before.rank() == now.rank() &&
      (before.rank() == 0 || std::equal(before.shape().begin() + 1, before.shape().end(), now.shape().begin() + 1)))
    return;
  throw ShapeError("the network flattens a map of {}, and this input would give it {}", to_string(before.shape()),
                   to_string(now.shape()));
}

}  // namespace

Graph bind_shapes(const Graph& graph, int64_t batch, const std::map<std::string, Shape>& shapes) {
  if (batch < 1 || batch > max_elements) throw InputError("the batch size must be at least 1, not {}", batch);
  for (const auto& named : shapes) graph.find_input(named.first);
  return rewrite(graph, [&](Tensor old, Rewriter& rewriter) {
    if (!old.attributes().has("shape")) return Tensor();
    Shape shape =
        old.is("input") && shapes.contains(old.name()) ? shapes.at(old.name()) : old.attributes().integers("shape");
    if (old.is("reshape")) check_same_map(old.input(0), rewriter(old.input(0)));
    if (!shape.empty() && shape[0] < 0) shape[0] *= -batch;
    return rewriter.copy(old, Attributes(old.attributes()).set("shape", shape));
  });
}

Graph lower(const Graph& graph, Mode mode) {
  const auto is_composite = [](Tensor tensor) { return tensor.op().lower != nullptr; };
  Graph lowered = graph;
  do {
    lowered = clone(rewrite(lowered, [&](Tensor old, Rewriter& rewriter) {
      return is_composite(old) ? old.op().lower(rewriter.copy(old), mode) : Tensor();
    }));
  } while (std::ranges::any_of(lowered.tensors(), is_composite));
  return lowered;
}

}  // namespace tercel
