#include "core/onnx/import.h"

#include <cmath>

#include "core/base/text.h"
#include "core/onnx/node.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"

namespace tercel::onnx {
namespace {

const Converters& converters() {
  static const Converters all = [] {
    Converters joined;
    for (const auto family : {constant_converters, arithmetic_converters, reduction_converters, shape_converters,
                              indexing_converters, window_converters, resize_converters, matrix_converters})
      joined.merge(family());
    return joined;
  }();
  return all;
}

void add_names_read(const Operation& operation, std::set<std::string>& names) {
  names.insert(operation.inputs.begin(), operation.inputs.end());
  for (const auto& [key, attribute] : operation.attributes) {
    const Branch* branch = std::get_if<Branch>(&attribute);
    if (!branch) continue;
    for (const Operation& inner : (*branch)->operations) add_names_read(inner, names);
    for (const Port& output : (*branch)->outputs) names.insert(output.name);
  }
}

// Those that the outputs depend on, in order.
std::vector<const Operation*> needed_operations(const File& file) {
  std::set<std::string> wanted, unknown;
  for (const Port& output : file.outputs) wanted.insert(output.name);
  std::vector<const Operation*> needed;
  for (auto operation = file.operations.rbegin(); operation != file.operations.rend(); ++operation) {
    if (std::ranges::none_of(operation->outputs,
                             [&](const std::string& name) { return !name.empty() && wanted.contains(name); }))
      continue;
    add_names_read(*operation, wanted);
    needed.push_back(&*operation);
    if (!converters().contains(operation->type) && operation->type != "If" && operation->type != "Loop")
      unknown.insert(operation->type);
  }
  if (!unknown.empty())
    throw InputError("unsupported operators: {}", join(std::vector(unknown.begin(), unknown.end())));
  std::ranges::reverse(needed);
  return needed;
}

std::vector<Value> convert(const Operation& operation, const std::vector<const Value*>& inputs, Target& target) {
  Node node(operation, inputs, target);
  try {
    converters().at(operation.type)(node);
  } catch (const std::out_of_range&) {
    throw InputError("one of its inputs is empty");
  }
  node.refuse_unread_attributes();
  return node.outputs;
}

// The same converters, on a graph of their own that is run at once.
std::vector<Value> fold(const Operation& operation, const std::vector<const Value*>& inputs, int64_t opset) {
  Values feeds;
  Target scratch{Graph(), opset, 1, &feeds};
  std::vector<Value> outputs = convert(operation, inputs, scratch);
  const auto first = std::ranges::find_if(inputs, [](const Value* input) { return input && input->known->size() > 0; });
  for (Value& output : outputs) {
    if (output.is_constant()) continue;
    const bool whole =
        output.whole || (operation.type != "Where" && first != inputs.end() && is_whole(*(*first)->known));
    scratch.graph.take_outputs();
    scratch.graph.output("y", output.laid.arranged(plain_order(output.laid.rank())));
    Array result =
        std::move(evaluate(lower(scratch.graph, Mode::inference), feeds, whole ? DType::f64 : DType::f32).at("y"));
    for (double& value : whole ? result.as<double>() : std::span<double>()) value = std::trunc(value);
    output = {std::make_shared<Array>(std::move(result))};
  }
  return outputs;
}

class Importer {
 public:
  Importer(const File& file, Target target) : file_(file), target_(std::move(target)) {}

  void set(const std::string& name, Value value) { values_[name] = std::move(value); }

  std::vector<Laid> run() {
    add_graph(file_);
    std::vector<Laid> outputs;
    for (const Port& port : file_.outputs) {
      const Value& value = find(port.name);
      outputs.push_back(value.is_constant() ? Laid(target_.variable(port.name, *value.known, false)) : value.laid);
    }
    return outputs;
  }

 private:
  const Value& find(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    for (const Operation& operation : file_.operations) {
      const auto place = std::ranges::find(operation.outputs, name) - operation.outputs.begin();
      if (place > 0 && place < std::ssize(operation.outputs))
        throw InputError("{}: its output {}, '{}', is not supported", operation.type, place + 1, name);
    }
    throw InputError("nothing gives '{}' before it is used", name);
  }

  void add_graph(const File& graph) {
    for (const auto& [name, constant] : graph.constants) values_[name] = {constant};
    for (const Operation* operation : needed_operations(graph))
      at_place(operation->type + (operation->name.empty() ? "" : " '" + operation->name + "'"),
               [&] { add(*operation); });
  }

  // PyTorch writes an If, on a shape, wherever it squeezes an axis of a network with an open batch size.
  std::vector<Value> take_branch(Node node) {
    const Branch branch = node.get(node.known_integers(0) == Shape{0} ? "else_branch" : "then_branch", Branch());
    if (!branch) throw InputError("it lacks a branch");
    add_graph(*branch);
    for (const Port& port : branch->outputs) node.outputs.push_back(find(port.name));
    return node.outputs;
  }

  // Keras 3's recurrent layers reach ONNX as a Loop over a known number of steps.
  std::vector<Value> unroll(Node node) {
    constexpr int64_t most_steps = 1024;
    const Branch body = node.get("body", Branch());
    const int carried = node.input_count() - 2;
    if (!body || carried < 0 || std::ssize(body->inputs) != carried + 2 || std::ssize(body->outputs) <= carried)
      throw InputError("its body does not fit its inputs");
    const int64_t steps = node.has(0) ? node.known_integers(0)[0] : most_steps + 1;
    // Whether to go on, what is carried from step to step, and what each step leaves behind.
    std::vector<Value> state{node.has(1) ? node.value(1) : Value{whole_numbers({}, {1})}};
    for (int i = 0; i < carried; ++i) state.push_back(node.value(i + 2));
    std::vector<std::vector<Value>> trails(body->outputs.size() - state.size());
    for (int64_t step = 0; step < steps; ++step) {
      if (!state[0].known || state[0].known->size() != 1) throw InputError("its condition depends on the data");
      if (state[0].known->with_precision(DType::f64).as<double>()[0] == 0) break;
      if (step == most_steps) throw InputError("more than {} steps are not supported", most_steps);
      set(body->inputs[0].name, {whole_numbers({}, {step})});
      for (size_t i = 0; i < state.size(); ++i) set(body->inputs[i + 1].name, state[i]);
      add_graph(*body);
      for (size_t i = 0; i < state.size(); ++i) state[i] = find(body->outputs[i].name);
      for (size_t i = 0; i < trails.size(); ++i)
        trails[i].push_back(apply("Unsqueeze", "axes", {find(body->outputs[state.size() + i].name)}));
    }
    for (const std::vector<Value>& trail : trails) state.push_back(apply("Concat", "axis", trail));
    return {state.begin() + 1, state.end()};
  }

  // Along the first axis.
  Value apply(const std::string& type, const std::string& axis_key, const std::vector<Value>& operands) {
    std::vector<const Value*> inputs(operands.size());
    std::ranges::transform(operands, inputs.begin(), [](const Value& operand) { return &operand; });
    return compute({type, std::vector(inputs.size(), type), {type}, {{axis_key, Shape{0}}}}, inputs)[0];
  }

  std::vector<Value> compute(const Operation& operation, const std::vector<const Value*>& inputs) {
    const bool constant =
        std::ranges::all_of(inputs, [](const Value* input) { return !input || input->is_constant(); });
    return constant ? fold(operation, inputs, target_.opset) : convert(operation, inputs, target_);
  }

  void add(const Operation& operation) {
    std::vector<const Value*> inputs;
    inputs.reserve(operation.inputs.size());
    for (const std::string& name : operation.inputs) inputs.push_back(name.empty() ? nullptr : &find(name));
    const std::vector<Value> outputs = operation.type == "If"     ? take_branch({operation, inputs, target_})
                                       : operation.type == "Loop" ? unroll({operation, inputs, target_})
                                                                  : compute(operation, inputs);
    for (size_t i = 0; i < std::min(outputs.size(), operation.outputs.size()); ++i)
      values_[operation.outputs[i]] = outputs[i];
  }

  const File& file_;
  Target target_;
  std::map<std::string, Value> values_;
};

bool fits(const Port& port, const Shape& shape, size_t from_axis) {
  const Shape declared = port.shape.value_or(shape);
  if (declared.size() != shape.size()) return false;
  for (size_t axis = from_axis; axis < shape.size(); ++axis) {
    if (declared[axis] >= 0 && declared[axis] != shape[axis]) return false;
  }
  return true;
}

Constant as_constant(const Array& array) {
  if (array.type().dtype == DType::i64)
    return whole_numbers(array.shape(), {array.as<int64_t>().begin(), array.as<int64_t>().end()});
  if (array.type().dtype == DType::i32)
    return whole_numbers(array.shape(), {array.as<int32_t>().begin(), array.as<int32_t>().end()});
  if (array.type().dtype == DType::boolean)
    return whole_numbers(array.shape(), {array.bytes().begin(), array.bytes().end()});
  return std::make_shared<Array>(array);
}

const std::map<Element, DType>& dtypes() {
  static const std::map<Element, DType> all{{Element::f32, DType::f32},
                                            {Element::u8, DType::u8},
                                            {Element::i32, DType::i32},
                                            {Element::i64, DType::i64},
                                            {Element::boolean, DType::boolean}};
  return all;
}

// Inputs of whole numbers are built in. Those of floats may be too, where an operator needs their values.
Value given_value(const Port& port, const Values& inputs, Graph& graph) {
  const DType dtype = dtypes().at(port.element);
  const auto given = inputs.find(port.name);
  if (given == inputs.end() || given->second.type().dtype != dtype || !fits(port, given->second.shape(), 0)) {
    throw InputError("the input '{}' must be {}{}, and is {}", port.name, to_string(dtype), declared_shape(port),
                     given == inputs.end() ? "missing" : to_string(given->second.type()));
  }
  const Array& array = given->second;
  Value value{dtype == DType::u8 ? nullptr : as_constant(array)};
  if ((dtype == DType::f32 || dtype == DType::u8) && array.size() > 0)
    value.laid = graph.input(port.name, array.shape(), dtype);
  return value;
}

Graph import_for(const File& file, const Values& inputs) {
  Graph graph;
  Importer importer(file, {graph, file.opset});
  for (const Port& port : file.inputs) {
    if (dtypes().contains(port.element)) importer.set(port.name, given_value(port, inputs, graph));
  }
  for (const Laid& output : importer.run())
    graph.output(file.outputs[graph.outputs().size()].name, output.arranged(plain_order(output.rank())));
  return graph;
}

// The graph holds whole numbers as floats.
template <class Whole>
Array as_whole(const Port& port, const View& floats) {
  constexpr float exact_below = 1 << 24;
  Array array(Type{floats.shape(), dtype_of<Whole>()});
  std::ranges::transform(floats.as(), array.as<Whole>().begin(), [&](float value) {
    if (!(std::abs(value) < exact_below)) throw InputError("the output '{}' has integers of 2^24 or more", port.name);
    return static_cast<Whole>(value);
  });
  return array;
}

}  // namespace

const Port& image_port(const File& file) {
  if (file.inputs.size() != 1)
    throw InputError("it has {} inputs, and a network here takes one image", file.inputs.size());
  return file.inputs[0];
}

std::string declared_shape(const Port& port) {
  std::vector<std::string> sizes;
  for (const int64_t size : port.shape.value_or(Shape{})) sizes.push_back(size < 0 ? "any" : std::to_string(size));
  return "[" + join(sizes) + "]";
}

std::vector<NamedTensor> import_network(const File& file, Tensor images) {
  const Port& port = image_port(file);
  if (port.element != Element::f32 && port.element != Element::u8)
    throw InputError("its input is neither float32 nor bytes");
  const Laid planes(images, channels_last(images.rank()));
  const bool fits_planes = fits(port, planes.shape(), 1), fits_pixels = fits(port, images.shape(), 1);
  if (!fits_planes && !fits_pixels) {
    throw InputError(
        "its input is {}, which input.size and input.color do not give: they make {} with the channels last",
        declared_shape(port), to_string(images.shape()));
  }
  const bool planar = fits_planes && !(fits_pixels && takes_bytes(file));
  Importer importer(file, {.graph = images.graph(),
                           .opset = file.opset,
                           .batch = std::max<int64_t>(port.shape.value_or(Shape{1})[0], 1),
                           .takes_bytes = takes_bytes(file)});
  importer.set(port.name, {nullptr, planar ? planes : Laid(images)});
  std::vector<NamedTensor> outputs;
  for (const Laid& output : importer.run()) {
    const std::string& name = file.outputs[outputs.size()].name;
    if (output.tensor.size() > 0) throw InputError("its output '{}' does not depend on the image", name);
    // A map that lies as a convolution left it shows where its channels are. Any other has them where the input does.
    const bool is_planes = output.rank() > 3 && (planar || output.order == channels_last(output.rank()));
    Order order = is_planes ? channels_last(output.rank()) : plain_order(output.rank());
    std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return axis == output.order[0]; });
    outputs.push_back({name, output.arranged(order)});
  }
  return outputs;
}

Tensor values_of_each_sample(Tensor output) { return reshape(output, {any_batch, -output.size()}); }

void expect_runnable(const File& file) {
  for (const Operation* operation : needed_operations(file)) {
    for (const Port& port : file.inputs) {
      if (!dtypes().contains(port.element) && std::ranges::contains(operation->inputs, port.name))
        throw InputError("{}: the input '{}' has a type that is not supported", operation->type, port.name);
    }
    for (const Port& port : file.outputs) {
      const bool known = port.element == Element::f32 || port.element == Element::i32 || port.element == Element::i64;
      if (!known && std::ranges::contains(operation->outputs, port.name))
        throw InputError("{}: the output '{}' has a type that is not supported", operation->type, port.name);
    }
  }
}

Values run(const File& file, const Values& inputs, CompileOptions options) {
  expect_runnable(file);
  const Graph graph = import_for(file, inputs);
  options.tf32 = false;
  Program program = compile(graph, options);
  for (const Tensor input : graph.inputs()) program.set(input.name(), inputs.at(input.name()));
  program.run();
  Values outputs;
  for (const Port& port : file.outputs) {
    const View& found = program.output(port.name);
    outputs[port.name] = port.element == Element::f32   ? Array(found)
                         : port.element == Element::i32 ? as_whole<int32_t>(port, found)
                                                        : as_whole<int64_t>(port, found);
  }
  return outputs;
}

}  // namespace tercel::onnx
