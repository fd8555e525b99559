#include "core/graph/graph.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {

struct Node {
  GraphData* graph;
  int id;
  const Op* op;
  std::vector<Tensor> inputs;
  Attributes attributes;
  Type type;
};

struct GraphData : std::enable_shared_from_this<GraphData> {
  std::shared_ptr<Store> store;
  std::deque<Node> nodes;
  std::vector<Tensor> tensors;
  std::unordered_map<std::string, Tensor> by_expression;
  std::unordered_map<std::string, Tensor> by_name;
  std::vector<NamedTensor> outputs;
  std::vector<Assignment> assignments;
};

const Node& Tensor::node() const {
  if (!node_) throw InputError("a tensor is empty");
  return *node_;
}
int Tensor::id() const { return node().id; }
Graph Tensor::graph() const { return Graph(*node().graph); }
const Type& Tensor::type() const { return node().type; }
const Op& Tensor::op() const { return *node().op; }
bool Tensor::is(std::string_view op_name) const { return node_ && node_->op == &find_op(op_name); }
const Attributes& Tensor::attributes() const { return node().attributes; }
const std::vector<Tensor>& Tensor::inputs() const { return node().inputs; }

Tensor make(std::string_view op_name, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  return inputs.at(0).graph().add(find_op(op_name), inputs, attributes);
}

namespace {

std::string expression(const Op& op, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  std::vector<std::string> operands;
  operands.reserve(inputs.size());
  for (const Tensor input : inputs) operands.push_back(fmt::format("%{}", input.id()));
  return fmt::format("{}({}) {}", op.name, join(operands), to_string(attributes));
}

// "conv(F32[N, 8, 8, 3], stem.weight F32[4, 3, 3, 1])": the variables' names say which layer it is.
std::string describe_call(const Op& op, const std::vector<Tensor>& inputs) {
  std::vector<std::string> operands;
  operands.reserve(inputs.size());
  for (const Tensor input : inputs) {
    operands.push_back((input.attributes().has("name") ? input.name() + " " : "") + to_string(input.type()));
  }
  return fmt::format("{}({})", op.name, join(operands));
}

Type checked_type(const Op& op, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  try {
    const bool fewer = op.takes_fewer && !inputs.empty() && inputs.size() < op.inputs.size();
    if (inputs.size() != op.inputs.size() && !fewer) throw InputError("expected {} inputs", op.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].type().dtype != op.inputs[i]) throw InputError("input {} must be {}", i, to_string(op.inputs[i]));
    }
    if (attributes.has("shape")) check_shape(attributes.integers("shape"));
    Type type = op.infer(attributes, inputs);
    check_shape(type.shape);
    return type;
  } catch (const InputError& error) {
    throw ShapeError("{}: {}", describe_call(op, inputs), error.what());
  }
}

Attributes leaf(const std::string& name, const Type& type) {
  return Attributes().set("name", name).set("shape", type.shape).set("dtype", std::string(to_string(type.dtype)));
}

std::vector<Tensor> tensors_of_kind(const Graph& graph, std::string_view kind) {
  std::vector<Tensor> found;
  std::ranges::copy_if(graph.tensors(), std::back_inserter(found), [&](Tensor tensor) { return tensor.is(kind); });
  return found;
}

}  // namespace

Graph::Graph(std::shared_ptr<Store> store) : data_(std::make_shared<GraphData>()) { data_->store = std::move(store); }
Graph::Graph(GraphData& data) : data_(data.shared_from_this()) {}

void Graph::expect_own(Tensor tensor) const {
  if (tensor.graph().data_ != data_) throw InputError("a tensor belongs to another graph");
}

Tensor Graph::add(const Op& op, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  for (const Tensor input : inputs) expect_own(input);
  std::string key = expression(op, inputs, attributes);
  if (const auto known = data_->by_expression.find(key); known != data_->by_expression.end()) return known->second;

  Type type = checked_type(op, inputs, attributes);
  const bool named = inputs.empty() && attributes.has("name");
  if (named && data_->by_name.contains(attributes.text("name"))) {
    throw InputError("the name '{}' is taken by a different tensor", attributes.text("name"));
  }
  const auto id = static_cast<int>(data_->nodes.size());
  const Tensor tensor(&data_->nodes.emplace_back(Node{data_.get(), id, &op, inputs, attributes, std::move(type)}));
  data_->tensors.push_back(tensor);
  data_->by_expression.emplace(std::move(key), tensor);
  if (named) data_->by_name.emplace(tensor.name(), tensor);
  return tensor;
}

Tensor Graph::input(const std::string& name, const Shape& shape, DType dtype) {
  return add(find_op("input"), {}, leaf(name, {shape, dtype}));
}

Tensor Graph::variable(std::string_view kind, const std::string& name, const Array& initial) {
  if (!store()->has(name)) store()->set(name, initial);
  return add(find_op(kind), {}, leaf(name, initial.type()));
}

Tensor Graph::parameter(const std::string& name, const Array& initial) { return variable("parameter", name, initial); }
Tensor Graph::state(const std::string& name, const Array& initial) { return variable("state", name, initial); }
Tensor Graph::constant(double value) { return constant({}, {value}); }

Tensor Graph::constant(const Shape& shape, const std::vector<double>& values) {
  return add(find_op("constant"), {}, Attributes().set("shape", shape).set("values", values));
}

void Graph::output(const std::string& name, Tensor tensor) {
  expect_own(tensor);
  if (std::ranges::count(outputs(), name, &NamedTensor::name)) throw InputError("two outputs are named '{}'", name);
  data_->outputs.push_back({name, tensor});
}

std::vector<NamedTensor> Graph::take_outputs() { return std::exchange(data_->outputs, {}); }

void Graph::assign(Tensor variable, Tensor value) {
  expect_own(variable);
  expect_own(value);
  if (!variable.is_variable()) throw InputError("assign: the result of {} is not a variable", variable.op().name);
  if (variable.type() != value.type()) {
    throw InputError("assign: '{}' is {}, not {}", variable.name(), to_string(variable.type()),
                     to_string(value.type()));
  }
  std::erase_if(data_->assignments, [&](const Assignment& earlier) { return earlier.variable.same_as(variable); });
  data_->assignments.push_back({variable, value});
}

Tensor Graph::assigned(Tensor variable) const {
  const auto found =
      std::ranges::find_if(assignments(), [&](const Assignment& one) { return one.variable.same_as(variable); });
  return found == assignments().end() ? variable : found->value;
}

const std::vector<Tensor>& Graph::tensors() const { return data_->tensors; }
std::vector<Tensor> Graph::inputs() const { return tensors_of_kind(*this, "input"); }
std::vector<Tensor> Graph::parameters() const { return tensors_of_kind(*this, "parameter"); }
const std::vector<NamedTensor>& Graph::outputs() const { return data_->outputs; }
const std::vector<Assignment>& Graph::assignments() const { return data_->assignments; }
const std::shared_ptr<Store>& Graph::store() const { return data_->store; }

Tensor Graph::find_input(const std::string& name) const {
  const auto found = data_->by_name.find(name);
  if (found == data_->by_name.end() || !found->second.is("input")) throw InputError("there is no input '{}'", name);
  return found->second;
}

Tensor Graph::find_output(const std::string& name) const {
  const auto found = std::ranges::find(outputs(), name, &NamedTensor::name);
  if (found == outputs().end()) throw InputError("there is no output '{}'", name);
  return found->tensor;
}

std::vector<Tensor> Graph::results() const {
  std::vector<Tensor> results;
  for (const NamedTensor& output : outputs()) results.push_back(output.tensor);
  for (const Assignment& assignment : assignments()) results.push_back(assignment.value);
  return results;
}

std::vector<bool> Graph::needed_by(const std::vector<Tensor>& roots) const {
  std::vector<bool> needed(tensors().size());
  for (const Tensor root : roots) needed[root.id()] = true;
  for (auto id = std::ssize(needed) - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const Tensor input : tensors()[id].inputs()) needed[input.id()] = true;
  }
  return needed;
}

void Graph::verify() const {
  if (results().empty()) throw InputError("the graph has no output and assigns nothing");
  for (const Tensor tensor : tensors()) {
    if (!tensor.is_variable()) continue;
    const Type& stored = store()->get(tensor.name()).type();
    if (stored != tensor.type()) {
      throw InputError("'{}' is stored as {}, but the graph needs {}", tensor.name(), to_string(stored),
                       to_string(tensor.type()));
    }
  }
}

std::string Graph::dump() const {
  std::string text;
  for (const Tensor tensor : tensors()) {
    text += fmt::format("%{} {} = {}\n", tensor.id(), to_string(tensor.type()),
                        expression(tensor.op(), tensor.inputs(), tensor.attributes()));
  }
  for (const auto& [name, tensor] : outputs()) text += fmt::format("output {} = %{}\n", name, tensor.id());
  for (const auto& [variable, value] : assignments())
    text += fmt::format("assign {} = %{}\n", variable.name(), value.id());
  return text;
}

}  // namespace tercel
