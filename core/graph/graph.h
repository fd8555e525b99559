#pragma once

#include <memory>

#include "core/graph/op.h"
#include "core/graph/store.h"

namespace tercel {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

struct Assignment {
  Tensor variable;
  Tensor value;
};

// A computation, from inputs and variables to outputs and new values of variables. Copies are handles to the same
// graph. Every op is checked as it is added, and asking for the same op twice gives the same tensor.
class Graph {
 public:
  explicit Graph(std::shared_ptr<Store> store = std::make_shared<Store>());

  Tensor input(const std::string& name, const Shape& shape, DType dtype = DType::f32);
  // A variable that is trained. `initial` is used unless the store holds that name already.
  Tensor parameter(const std::string& name, const Array& initial);
  // A variable that is not: running statistics, optimiser moments.
  Tensor state(const std::string& name, const Array& initial);
  Tensor constant(double value);
  Tensor constant(const Shape& shape, const std::vector<double>& values);
  Tensor add(const Op& op, const std::vector<Tensor>& inputs, const Attributes& attributes);

  // Any tensor can be an output.
  void output(const std::string& name, Tensor tensor);
  // Removes the outputs and returns them, for a graph that goes on from them.
  std::vector<NamedTensor> take_outputs();
  // Takes effect at the end of a run: every op reads the value from before it.
  void assign(Tensor variable, Tensor value);

  // What the variable will hold after a run, as things stand.
  Tensor assigned(Tensor variable) const;

  const std::vector<Tensor>& tensors() const;
  std::vector<Tensor> inputs() const;
  std::vector<Tensor> parameters() const;
  const std::vector<NamedTensor>& outputs() const;
  const std::vector<Assignment>& assignments() const;
  Tensor find_input(const std::string& name) const;
  Tensor find_output(const std::string& name) const;
  const std::shared_ptr<Store>& store() const;

  // The values of the outputs, then those of the assignments.
  std::vector<Tensor> results() const;
  // By id: whether any of `roots` depends on the tensor.
  std::vector<bool> needed_by(const std::vector<Tensor>& roots) const;

  // Refuses a tensor of another graph.
  void expect_own(Tensor tensor) const;
  // Checks what adding ops one at a time cannot: that it has a result, and that the variables match the store.
  void verify() const;
  // One line per tensor.
  std::string dump() const;

 private:
  friend class Tensor;
  explicit Graph(GraphData& data);
  Tensor variable(std::string_view kind, const std::string& name, const Array& initial);

  std::shared_ptr<GraphData> data_;
};

}  // namespace tercel
