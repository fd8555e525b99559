#include "core/base/error.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"
#include "core/passes/spread.h"

namespace tercel {
namespace {

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

// Repeats x along its last axes, one at a time, until a single run is left.
Tensor spreadable(Tensor x, const Shape& large) {
  Shape shape = with_rank(x.shape(), large.size());
  for (size_t axis = large.size(); !find_spread(shape, large);) {
    --axis;
    shape[axis] = large[axis];
    x = broadcast(x, shape);
  }
  return x;
}

// Sums x along its last axes, one at a time, until a single run is left.
Tensor summable(Tensor x, const Shape& small) {
  for (int axis = x.rank() - 1; !find_spread(small, x.shape()); --axis) {
    if (small[axis] != x.dim(axis)) x = sum(x, {axis});
  }
  return x;
}

Tensor split_runs(Tensor old, Rewriter& now) {
  if (old.is("sum")) return make("sum", {summable(now(old.input(0)), old.shape())}, old.attributes());
  if (!old.op().formula) return {};
  std::vector<Tensor> inputs;
  for (const Tensor input : old.inputs()) inputs.push_back(spreadable(now(input), old.shape()));
  return now.graph().add(old.op(), inputs, old.attributes());
}

bool views_a_leaf(Tensor tensor) {
  while (tensor.is("reshape") || tensor.is("slice")) tensor = tensor.input(0);
  return tensor.inputs().empty() && tensor.type().dtype == DType::f32;
}

}  // namespace

std::optional<Spread> find_spread(const Shape& small, const Shape& large) {
  const Shape sizes = with_rank(small, large.size());
  Spread spread;
  for (size_t axis = 0; axis < large.size(); ++axis) {
    const auto size = static_cast<int>(large[axis]);
    if (sizes[axis] == size) {
      (spread.repeat == 1 ? spread.outer : spread.period) *= size;
    } else if (spread.period == 1) {
      spread.repeat *= size;
    } else {
      return std::nullopt;
    }
  }
  return spread;
}

Spread spread_of(const Shape& small, const Shape& large) {
  const std::optional<Spread> spread = find_spread(small, large);
  if (!spread) throw Error("the broadcast of {} to {} was not legalised", to_string(small), to_string(large));
  return *spread;
}

Graph legalise(const Graph& graph) {
  Graph legal = rewrite(graph, split_runs);
  // An output must not change when a variable is assigned or an input refilled, and only formulas assign.
  for (const auto& [name, tensor] : legal.take_outputs())
    legal.output(name, views_a_leaf(tensor) ? identity(tensor) : tensor);
  for (const auto& [variable, value] : std::vector(legal.assignments())) legal.assign(variable, identity(value));
  return legal;
}

}  // namespace tercel
