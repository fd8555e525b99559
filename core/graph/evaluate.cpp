#include "core/graph/evaluate.h"

#include <cstring>

#include "core/base/error.h"

namespace tercel {
namespace {

Array leaf_value(Tensor leaf, const Values& feeds) {
  const auto fed = feeds.find(leaf.name());
  if (fed == feeds.end() && leaf.is("input")) throw InputError("the input '{}' was not given", leaf.name());
  const Array& value = fed == feeds.end() ? leaf.graph().store()->get(leaf.name()) : fed->second;
  if (value.shape() != leaf.shape()) {
    throw InputError("'{}' must be {}, not {}", leaf.name(), to_string(leaf.shape()), to_string(value.shape()));
  }
  return value;
}

}  // namespace

void run_reference(Tensor tensor, const std::vector<View>& inputs, const View& result, DType precision) {
  const Reference& reference = tensor.op().reference;
  if (!reference.in_float) throw InputError("the op {} has no reference; lower the graph first", tensor.op().name);
  std::memset(result.data, 0, result.type.bytes());
  if (precision == DType::f32) {
    reference.in_float({tensor, inputs, result});
  } else {
    reference.in_double({tensor, inputs, result});
  }
}

Values evaluate(const Graph& graph, const Values& feeds, DType precision) {
  const std::vector<bool> needed = graph.needed_by(graph.results());
  std::vector<Array> values(needed.size());
  for (const Tensor tensor : graph.tensors()) {
    if (!needed[tensor.id()]) continue;
    Array& value = values[tensor.id()];
    if (tensor.is("input") || tensor.is_variable()) {
      value = leaf_value(tensor, feeds).with_precision(precision);
      continue;
    }
    std::vector<View> inputs;
    for (const Tensor input : tensor.inputs()) inputs.push_back(values[input.id()].view());
    value = Array(tensor.type()).with_precision(precision);
    run_reference(tensor, inputs, value.view(), precision);
  }
  Values results;
  for (const auto& [name, tensor] : graph.outputs()) results[name] = values[tensor.id()];
  for (const auto& [variable, value] : graph.assignments()) results[variable.name()] = values[value.id()];
  return results;
}

}  // namespace tercel
