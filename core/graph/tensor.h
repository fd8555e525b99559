#pragma once

#include <string_view>
#include <vector>

#include "core/graph/attributes.h"

namespace tercel {

class Graph;
struct GraphData;
struct Op;
struct Node;

// A value in a graph: the result of one op. It is a cheap handle, valid while its graph lives.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(const Node* node) : node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool same_as(Tensor other) const { return node_ == other.node_; }

  // Its position in `Graph::tensors`, which is after all its inputs.
  int id() const;
  Graph graph() const;
  const Type& type() const;
  const Shape& shape() const { return type().shape; }
  int64_t size() const { return element_count(shape()); }
  int rank() const { return static_cast<int>(shape().size()); }
  // Negative axes count from the end.
  int64_t dim(int axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }

  const Op& op() const;
  // False for an empty handle, so that patterns chain. Throws if no op has that name.
  bool is(std::string_view op_name) const;
  bool is_variable() const { return is("parameter") || is("state"); }
  const Attributes& attributes() const;
  const std::vector<Tensor>& inputs() const;
  Tensor input(size_t index) const { return inputs().at(index); }
  // Of an input, a parameter or a state.
  const std::string& name() const { return attributes().text("name"); }

 private:
  const Node& node() const;

  const Node* node_ = nullptr;
};

}  // namespace tercel
