#include "core/graph/autograd.h"

#include "core/base/error.h"
#include "core/ops/ops.h"

namespace tercel {

std::vector<Tensor> grad(Tensor loss, const std::vector<Tensor>& by) {
  if (loss.size() != 1) throw InputError("grad: the loss must be one value, not {}", to_string(loss.shape()));
  Graph graph = loss.graph();
  const std::vector<Tensor> forward = graph.tensors();

  // Only what lies between `by` and the loss is differentiated, so an image or a frozen layer costs nothing.
  std::vector<bool> wanted(forward.size());
  for (const Tensor tensor : by) {
    graph.expect_own(tensor);
    wanted[tensor.id()] = true;
  }
  for (const Tensor tensor : forward) {
    for (const Tensor input : tensor.inputs()) {
      if (wanted[input.id()]) wanted[tensor.id()] = true;
    }
  }

  std::vector<Tensor> gradients(forward.size());
  gradients[loss.id()] = graph.constant(loss.shape(), {1});
  for (int id = loss.id(); id >= 0; --id) {
    const Tensor y = forward[id];
    if (!gradients[id]) continue;
    for (int index = 0; index < std::ssize(y.inputs()); ++index) {
      if (!wanted[y.input(index).id()]) continue;
      if (!y.op().gradient) throw InputError("grad: the op {} has no gradient rule", y.op().name);
      const Tensor part = y.op().gradient(y, gradients[id], index);
      Tensor& total = gradients[y.input(index).id()];
      if (part) total = total ? total + part : part;
    }
  }

  std::vector<Tensor> results;
  results.reserve(by.size());
  for (const Tensor tensor : by) {
    const Tensor found = gradients[tensor.id()];
    results.push_back(found ? found : broadcast(graph.constant(0), tensor.shape()));
  }
  return results;
}

}  // namespace tercel
