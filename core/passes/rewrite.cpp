#include "core/passes/rewrite.h"

namespace tercel {

Tensor Rewriter::copy(Tensor old, const Attributes& attributes) {
  std::vector<Tensor> inputs;
  for (const Tensor input : old.inputs()) inputs.push_back((*this)(input));
  return graph_.add(old.op(), inputs, attributes);
}

Graph rewrite(const Graph& graph, const Rewriter::Rule& rule) {
  std::vector<Tensor> roots = graph.results();
  for (const Assignment& assignment : graph.assignments()) roots.push_back(assignment.variable);
  const std::vector<bool> needed = graph.needed_by(roots);

  Rewriter rewriter(graph);
  for (const Tensor old : graph.tensors()) {
    if (!needed[old.id()] && !old.is("input")) continue;
    const Tensor replacement = rule(old, rewriter);
    rewriter.replacements_[old.id()] = replacement ? replacement : rewriter.copy(old);
  }
  for (const auto& [name, tensor] : graph.outputs()) rewriter.graph_.output(name, rewriter(tensor));
  for (const auto& [variable, value] : graph.assignments()) rewriter.graph_.assign(rewriter(variable), rewriter(value));
  return rewriter.graph_;
}

Graph clone(const Graph& graph) {
  return rewrite(graph, [](Tensor, Rewriter&) { return Tensor(); });
}

}  // namespace tercel
