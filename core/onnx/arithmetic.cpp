// Element-wise operators.

#include <cmath>
#include <numbers>

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

bool is_number(Tensor x, double value) {
  return x.is("constant") && x.size() == 1 && std::abs(x.attributes().real("values") - value) < 1e-6;
}

// The other operand, if y is `op` of something and `number`.
Tensor beside(Tensor y, const char* op, double number) {
  return y.is(op) && is_number(y.input(1), number) ? y.input(0) : Tensor();
}

// x, if y is relu6(x + 3).
Tensor under_six(Tensor y) { return y.is("relu6") ? beside(y.input(0), "add", 3) : Tensor(); }

// Exporters spell hard-swish as x * hard_sigmoid(x), or as x * relu6(x + 3) / 6. As one op it fuses.
Tensor multiplied(Tensor a, Tensor b) {
  for (const auto& [x, gate] : {std::pair{a, b}, {b, a}}) {
    if (under_six(beside(gate, "multiply", 1.0 / 6)).same_as(x)) return hard_swish(x);
    if (under_six(gate).same_as(x)) return hard_swish(x) * 6;
  }
  const Tensor whole = is_number(b, 1.0 / 6) ? beside(a, "multiply", 6) : Tensor();
  return whole ? whole : a * b;
}

Tensor divided(Tensor a, Tensor b) {
  const bool gates = under_six(a) || beside(a, "multiply", 6).is("hard_swish");
  return gates && is_number(b, 6) ? multiplied(a, a.graph().constant(1.0 / 6)) : a / b;
}

Tensor added(Tensor a, Tensor b) { return a + b; }
Tensor subtracted(Tensor a, Tensor b) { return a - b; }
Tensor raised(Tensor a, Tensor b) { return is_number(b, 2) ? square(a) : power(a, b); }

// A network that takes bytes goes on to scale them, which the op that converts them can do.
bool fold_into_pixels(Node& node) {
  const bool scales = node.type() == "Mul" || node.type() == "Div",
             shifts = node.type() == "Add" || node.type() == "Sub";
  if (!(scales || shifts) || node.input_count() != 2) return false;
  const Laid& x = node.value(0).laid;
  if (!x.tensor.is("from_pixels") || !node.value(1).is_constant() || node.rank(1) > x.rank()) return false;
  const std::vector<double> by = node.known_reals(1);
  const int64_t channel_axis = x.order.back() - (x.rank() - node.rank(1));
  const bool per_channel =
      channel_axis >= 0 && node.shape(1)[channel_axis] == x.tensor.dim(-1) && std::ssize(by) == x.tensor.dim(-1);
  if (by.size() != 1 && !per_channel) return false;
  std::vector<double> scale = x.tensor.attributes().reals("scale"), offset = x.tensor.attributes().reals("offset");
  for (size_t c = 0; c < scale.size(); ++c) {
    const double number = by[c % by.size()], factor = !scales ? 1 : node.type() == "Div" ? 1 / number : number;
    scale[c] *= factor;
    offset[c] = offset[c] * factor + (!shifts ? 0 : node.type() == "Sub" ? -number : number);
  }
  node.give(x.with(from_pixels(x.tensor.input(0), scale, offset)));
  return true;
}

template <Tensor (*combine)(Tensor, Tensor), bool whole = false>
void combined(Node& node) {
  if (node.target().takes_bytes && fold_into_pixels(node)) return;
  std::vector<int> inputs{0};
  while (std::ssize(inputs) < node.input_count()) inputs.push_back(inputs.back() + 1);
  if (std::ranges::any_of(inputs, [&](int i) { return node.value(i).whole; }) && !whole)
    throw InputError("arithmetic on computed integers is not supported");
  // What is added to a product is its bias.
  const bool bias = node.type() == "Add" && std::ranges::any_of(inputs, [&](int i) {
                      const Tensor x = node.value(i).laid.tensor;
                      return x.is("conv") || (x.is("reshape") && x.input(0).is("conv"));
                    });
  std::vector<Tensor> operands;
  const Order order = node.align(inputs, operands, bias);
  Tensor result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) result = combine(result, operands[i]);
  node.give({node.type() == "Mean" ? result / static_cast<double>(operands.size()) : result, order}, whole);
}

template <Tensor (*op)(Operand, Operand)>
Tensor plain(Tensor a, Tensor b) {
  return op(a, b);
}

void where(Node& node) {
  std::vector<Tensor> operands;
  const Order order = node.align({0, 1, 2}, operands);
  const Value& chosen = node.value(1);
  node.give({gate(operands[1], operands[0]) + gate(operands[2], 1 - operands[0]), order},
            chosen.whole || (chosen.known && is_whole(*chosen.known)));
}

void prelu(Node& node) {
  if (node.opset() < 7) throw InputError("its slope had another meaning before opset 7");
  std::vector<Tensor> operands;
  const Order order = node.align({0, 1}, operands, true);
  node.give({relu(operands[0]) + minimum(operands[0], 0) * operands[1], order});
}

template <Tensor (*apply)(Tensor, Node&)>
void activation(Node& node) {
  const Laid x = node.input(0);
  node.give(x.with(apply(x.tensor, node)));
}

template <Tensor (*op)(Tensor)>
Tensor simply(Tensor x, Node& /*node*/) {
  return op(x);
}

Tensor clipped(Tensor x, double low, double high) {
  constexpr double none = 3e38;
  if (low == 0 && high == 6) return relu6(x);
  if (low > -none) x = low == 0 ? relu(x) : maximum(x, low);
  return high < none ? minimum(x, high) : x;
}

Tensor clip(Tensor x, Node& node) {
  return clipped(x, node.has(1) ? node.known_reals(1)[0] : node.real("min", -INFINITY),
                 node.has(2) ? node.known_reals(2)[0] : node.real("max", INFINITY));
}

Tensor hard_gate(Tensor x, Node& node) {
  const double alpha = node.real("alpha", 0.2), beta = node.real("beta", 0.5);
  return std::abs(alpha - 1.0 / 6) < 1e-6 && beta == 0.5 ? hard_sigmoid(x) : clipped(x * alpha + beta, 0, 1);
}

Tensor exponential_unit(Tensor x, double alpha) { return relu(x) + (exp(minimum(x, 0)) - 1) * alpha; }
Tensor absolute(Tensor x) { return maximum(x, -x); }

Tensor leaky_relu(Tensor x, Node& node) { return relu(x) + minimum(x, 0) * node.real("alpha", 0.01); }
Tensor elu(Tensor x, Node& node) { return exponential_unit(x, node.real("alpha", 1)); }
Tensor selu(Tensor x, Node& node) {
  return exponential_unit(x, node.real("alpha", 1.67326319)) * node.real("gamma", 1.05070102);
}
Tensor celu(Tensor x, Node& node) { return exponential_unit(x / node.real("alpha", 1), 1) * node.real("alpha", 1); }
Tensor thresholded_relu(Tensor x, Node& node) { return gate(x, x - node.real("alpha", 1)); }
Tensor gelu(Tensor x, Node& node) {
  if (node.choice("approximate", {"none", "tanh"}) == "none") return x * 0.5 * (1 + erf(x / std::numbers::sqrt2));
  return x * 0.5 * (1 + tanh((x + x * square(x) * 0.044715) * std::sqrt(2 / std::numbers::pi)));
}
Tensor negative(Tensor x) { return -x; }
Tensor reciprocal(Tensor x) { return 1 / x; }
Tensor softsign(Tensor x) { return x / (1 + absolute(x)); }
Tensor mish(Tensor x) { return x * tanh(softplus(x)); }
Tensor greater(Tensor a, Tensor b) { return less(b, a); }
Tensor at_most(Tensor a, Tensor b) { return less(a, b) + equal(a, b); }
Tensor at_least(Tensor a, Tensor b) { return at_most(b, a); }

}  // namespace

Converters arithmetic_converters() {
  return {{"Add", combined<added>},
          {"Sum", combined<added>},
          {"Mean", combined<added>},
          {"Sub", combined<subtracted>},
          {"Mul", combined<multiplied>},
          {"Div", combined<divided>},
          {"Pow", combined<raised>},
          {"Min", combined<plain<minimum>>},
          {"Max", combined<plain<maximum>>},
          {"Equal", combined<plain<equal>, true>},
          {"Less", combined<plain<less>, true>},
          {"Greater", combined<greater, true>},
          {"LessOrEqual", combined<at_most, true>},
          {"GreaterOrEqual", combined<at_least, true>},
          {"And", combined<plain<minimum>, true>},
          {"Or", combined<plain<maximum>, true>},
          {"Where", where},
          {"PRelu", prelu},
          {"Abs", activation<simply<absolute>>},
          {"Celu", activation<celu>},
          {"Clip", activation<clip>},
          {"Elu", activation<elu>},
          {"Erf", activation<simply<erf>>},
          {"Round", activation<simply<round>>},
          {"Exp", activation<simply<exp>>},
          {"Gelu", activation<gelu>},
          {"HardSigmoid", activation<hard_gate>},
          {"HardSwish", activation<simply<hard_swish>>},
          {"LeakyRelu", activation<leaky_relu>},
          {"Log", activation<simply<log>>},
          {"Mish", activation<simply<mish>>},
          {"Neg", activation<simply<negative>>},
          {"Reciprocal", activation<simply<reciprocal>>},
          {"Relu", activation<simply<relu>>},
          {"Selu", activation<selu>},
          {"Sigmoid", activation<simply<sigmoid>>},
          {"Softplus", activation<simply<softplus>>},
          {"Softsign", activation<simply<softsign>>},
          {"Sqrt", activation<simply<sqrt>>},
          {"Tanh", activation<simply<tanh>>},
          {"ThresholdedRelu", activation<thresholded_relu>}};
}

}  // namespace tercel::onnx
