#include "core/onnx/node.h"

#include <cmath>

namespace tercel::onnx {

// A constant that is used in two layouts is two variables.
Tensor Target::variable(const std::string& name, const Array& value, bool trained) {
  if (feeds) {
    const std::string fed = std::to_string(feeds->size());
    return graph.input(fed, ((*feeds)[fed] = value).shape());
  }
  const Array floats = value.with_precision(DType::f32);
  for (int copy = 1;; ++copy) {
    const std::string own = copy == 1 ? name : fmt::format("{}_{}", name, copy);
    const auto named = [&](Tensor tensor) {
      return tensor.inputs().empty() && !tensor.is("constant") && tensor.name() == own;
    };
    const auto found = std::ranges::find_if(graph.tensors(), named);
    if (found == graph.tensors().end()) return trained ? graph.parameter(own, floats) : graph.state(own, floats);
    if (found->is(trained ? "parameter" : "state") && found->type() == floats.type() &&
        graph.store()->get(own).bytes() == floats.bytes())
      return *found;
  }
}

Node::Node(const Operation& operation, std::vector<const Value*> inputs, Target& target)
    : operation_(operation), inputs_(std::move(inputs)), target_(target) {}

bool Node::has(int input) const {
  return input < input_count() && inputs_[input] && !(inputs_[input]->known && inputs_[input]->known->size() == 0);
}

const Value& Node::value(int input) const {
  if (input >= input_count() || !inputs_[input]) throw InputError("it lacks input {}", input + 1);
  return *inputs_[input];
}

Shape Node::shape(int input) const {
  return value(input).known ? value(input).known->shape() : counted(value(input).laid.shape());
}

Shape Node::counted(Shape sizes) const {
  for (int64_t& size : sizes) size = size < 0 ? -size * target_.batch : size;
  return sizes;
}

Laid Node::input(int input) {
  return value(input).is_constant() ? Laid(weight(input, plain_order(rank(input)), false)) : value(input).laid;
}

Tensor Node::weight(int input, const Order& order, bool trained) { return weight(input, shape(input), order, trained); }

void Node::expect_fills(int input, const Shape& sizes, const Order& order) const {
  if (sizes.size() != order.size() || element_count(sizes) != element_count(shape(input)))
    throw InputError("input {} has the wrong shape, {}", input + 1, to_string(shape(input)));
  if (!has(input)) throw InputError("empty tensors are not supported");
}

Array Node::rearranged(int input, const Shape& sizes, const Order& order) const {
  const Array& known = *value(input).known;
  return transposed({{sizes, known.type().dtype}, known.view().data}, order);
}

Tensor Node::weight(int input, const Shape& sizes, const Order& order, bool trained) {
  expect_fills(input, sizes, order);
  const Value& source = value(input);
  if (source.is_constant()) return target_.variable(operation_.inputs[input], rearranged(input, sizes, order), trained);
  return (sizes == shape(input) ? source.laid : reshaped(source.laid, sizes)).arranged(order);
}

// The variable itself is flat, so that the layer is a dense one like any other.
Tensor Node::matrix(int input, const Shape& sizes, const Order& order) {
  if (!value(input).is_constant()) return flatten(weight(input, sizes, order, true));
  expect_fills(input, sizes, order);
  const Array moved = rearranged(input, sizes, order);
  const Type flat{{moved.shape()[0], moved.size() / moved.shape()[0]}, moved.type().dtype};
  return target_.variable(operation_.inputs[input], Array(View{flat, moved.view().data}), true);
}

Tensor Node::weight_beside(int input, const Shape& sizes, const Laid& lead, bool trained) {
  if (!value(input).is_constant() || lead.tensor.size() > 0) return weight(input, sizes, lead.order, trained);
  expect_fills(input, sizes, lead.order);
  const Array moved = rearranged(input, sizes, lead.order);
  Type one = moved.type();
  one.shape[0] = 1;
  const std::string_view bytes = moved.bytes();
  if (!bytes.starts_with(bytes.substr(one.bytes())))
    throw InputError("input {} differs between the samples of a batch, so the batch size cannot be freed", input + 1);
  return target_.variable(operation_.inputs[input], Array(View{one, moved.view().data}), trained);
}

Tensor Node::part_beside(int input, const Shape& sizes, const Laid& lead) {
  const Tensor part = weight_beside(input, sizes, lead, false);
  Shape shape = part.shape();
  if (lead.tensor.size() < 0 && shape[0] == 1) shape[0] = lead.tensor.dim(0);
  return broadcast(part, shape);
}

std::vector<double> Node::known_reals(int input) const {
  if (!value(input).known) throw InputError("input {} depends on the data, and must be a constant", input + 1);
  const Array wide = value(input).known->with_precision(DType::f64);
  return {wide.as<double>().begin(), wide.as<double>().end()};
}

std::vector<int64_t> Node::known_integers(int input) const {
  constexpr double far = 1e15;
  std::vector<int64_t> integers;
  for (const double number : known_reals(input))
    integers.push_back(std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -far, far)));
  return integers;
}

std::vector<int64_t> Node::integers_from(const std::string& attribute, int input) {
  return has(input) ? known_integers(input) : get(attribute, std::vector<int64_t>{});
}

std::vector<int64_t> Node::integers(const std::string& attribute, const std::vector<int64_t>& fallback) {
  std::vector<int64_t> values = get(attribute, fallback);
  if (values.size() != fallback.size())
    throw InputError("the attribute {} needs {} values", attribute, fallback.size());
  for (const int64_t number : values) {
    if (number < -max_elements || number > max_elements)
      throw InputError("the attribute {} is out of range", attribute);
  }
  return values;
}

std::string Node::choice(const std::string& attribute, const std::vector<std::string>& known) {
  std::string given = text(attribute, known[0]);
  if (!std::ranges::contains(known, given)) throw InputError("{} = {} is not supported", attribute, given);
  return given;
}

void Node::expect(const std::string& attribute, int64_t only) {
  const int64_t given = integer(attribute, only);
  if (given != only) throw InputError("{} = {} is not supported", attribute, given);
}

void Node::refuse_unread_attributes() const {
  for (const auto& [name, unused] : operation_.attributes) {
    if (!read_.contains(name)) throw InputError("the attribute {} is not supported", name);
  }
}

int64_t Node::axis_in(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw InputError("a tensor of {} axes has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

void Node::expect_within_sample(const Laid& x, int64_t axis) {
  if (x.shape()[axis] < 0)
    throw InputError("it works across the samples of a batch, so the batch size cannot be freed");
}

// The batch goes to the first axis that starts where it did. With a batch of 1 that may not be the axis that the
// author meant, but as no op may work along it, each sample still gets what it would alone.
Laid Node::reshaped(const Laid& x, Shape sizes) const {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 1; }))
    throw InputError("empty tensors are not supported");
  check_shape(sizes);
  if (x.tensor.size() > 0) return x.reshaped(sizes);
  const int64_t before = element_count(x.shape(), 0, x.order[0]);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (element_count(sizes, 0, axis) != before || sizes[axis] % target_.batch != 0) continue;
    sizes[axis] /= -target_.batch;
    return x.reshaped(sizes);
  }
  throw InputError("it mixes the samples of a batch, so the batch size cannot be freed");
}

Laid Node::respliced(const Laid& x, int64_t first, int64_t last, const Shape& sizes) const {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last), sizes.begin(), sizes.end());
  // A batch that an earlier squeeze merged into another axis may be given its own again here.
  if (x.tensor.size() < 0 && x.tensor.dim(0) == any_batch && element_count(shape) < 0) return x.reshaped(shape);
  return reshaped(x, counted(shape));
}

// The largest stays as it lies. Of equals, one that has been through a convolution will meet another.
int Node::leading_input(const std::vector<int>& inputs) const {
  return std::ranges::max(inputs, {}, [&](int input) {
    const Value& operand = value(input);
    const bool has_batch = !operand.is_constant() && operand.laid.tensor.size() < 0;
    return std::tuple(has_batch, !operand.is_constant(), element_count(shape(input)),
                      !std::ranges::is_sorted(operand.laid.order));
  });
}

Order Node::align(const std::vector<int>& inputs, std::vector<Tensor>& aligned, bool trained) {
  int most_axes = 0;
  for (const int input : inputs) most_axes = std::max(most_axes, rank(input));
  const auto widened = [&](Shape sizes) {
    sizes.insert(sizes.begin(), most_axes - sizes.size(), 1);
    return sizes;
  };
  const auto laid = [&](int input) {
    const Laid& x = value(input).laid;
    return x.rank() == most_axes ? x : x.reshaped(widened(x.shape()));
  };
  const int lead = leading_input(inputs);
  const bool all_constant = value(lead).is_constant();
  Order order = all_constant ? plain_order(most_axes) : laid(lead).order;
  for (const int input : inputs) {
    if (!value(input).is_constant()) {
      aligned.push_back(laid(input).arranged(order));
    } else if (input != lead && element_count(shape(input)) == 1 && std::isfinite(known_reals(input)[0])) {
      aligned.push_back(target_.graph.constant(known_reals(input)[0]));
    } else {
      const Shape sizes = widened(shape(input));
      aligned.push_back(all_constant ? weight(input, sizes, order, trained)
                                     : weight_beside(input, sizes, laid(lead), trained));
    }
  }
  return order;
}

}  // namespace tercel::onnx
