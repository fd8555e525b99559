#pragma once

#include <functional>

#include "core/graph/graph.h"

namespace tercel {

// A new graph in the making, over the same store as the old one.
class Rewriter {
 public:
  // Gives the tensor that takes the place of `old`, or an empty one to have `old` copied.
  using Rule = std::function<Tensor(Tensor old, Rewriter& rewriter)>;

  Graph& graph() { return graph_; }
  // What an earlier tensor of the old graph has become.
  Tensor operator()(Tensor old) const { return replacements_.at(old.id()); }
  Tensor copy(Tensor old) { return copy(old, old.attributes()); }
  Tensor copy(Tensor old, const Attributes& attributes);

 private:
  friend Graph rewrite(const Graph& graph, const Rule& rule);
  explicit Rewriter(const Graph& old) : graph_(old.store()), replacements_(old.tensors().size()) {}

  Graph graph_;
  std::vector<Tensor> replacements_;
};

// Rebuilds the graph in order. Tensors that no result needs are dropped, but for inputs, and equal ones merge.
Graph rewrite(const Graph& graph, const Rewriter::Rule& rule);

// An independent copy with only what the results need.
Graph clone(const Graph& graph);

}  // namespace tercel
