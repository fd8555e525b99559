// The ops whose values are in formulas.h, and their gradients.

#include <numbers>

#include "core/ops/families.h"

namespace tercel {
namespace {

using GradientRule = decltype(Op::gradient);

constexpr auto reference = [](const auto& call) {
  const Formula formula = call.tensor.op().formula.value();
  const size_t last = call.inputs.size() - 1;
  const auto a = call.in(0);
  const auto b = call.in(last);
  const auto y = call.out();
  const Shape& shape = call.result.shape();
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    y[i] = compute(formula, a[broadcast_source(i, shape, call.inputs[0].shape())],
                   b[broadcast_source(i, shape, call.inputs[last].shape())]);
  }
};

Op unary(const char* name, Formula formula, GradientRule gradient) {
  return {.name = name,
          .inputs = floats(1),
          .infer = same_as_first,
          .gradient = gradient,
          .reference = reference,
          .formula = formula};
}

// `rule` gives the gradient in the result's shape.
template <GradientRule rule>
Op binary(const char* name, Formula formula) {
  return {.name = name,
          .inputs = floats(2),
          .infer = [](const Attributes&, const Inputs& x) { return Type{broadcast_shape(x[0].shape(), x[1].shape())}; },
          .gradient =
              [](Tensor y, Tensor dy, int index) {
                const Tensor full = rule(y, dy, index);
                return full ? sum_to(full, y.input(index).shape()) : full;
              },
          .reference = reference,
          .formula = formula};
}

Op slope(const char* name, Formula formula) {
  Op op = binary<no_gradient>(name, formula);
  op.gradient = nullptr;
  return op;
}

Tensor add_grad(Tensor /*y*/, Tensor dy, int /*index*/) { return dy; }
Tensor subtract_grad(Tensor /*y*/, Tensor dy, int index) { return index == 0 ? dy : -dy; }
Tensor multiply_grad(Tensor y, Tensor dy, int index) { return dy * y.input(1 - index); }
Tensor divide_grad(Tensor y, Tensor dy, int index) { return (index == 0 ? dy : -dy * y) / y.input(1); }
Tensor power_grad(Tensor y, Tensor dy, int index) {
  return dy * (index == 0 ? y.input(1) * power(y.input(0), y.input(1) - 1) : y * log(y.input(0)));
}
Tensor gate_grad(Tensor y, Tensor dy, int index) { return index == 0 ? gate(dy, y.input(1)) : Tensor(); }

// Of minimum and maximum. A tie goes to the first operand.
Tensor choice_grad(Tensor y, Tensor dy, int index) {
  const Tensor first_won = equal(y, y.input(0));
  return gate(dy, index == 0 ? first_won : 1 - first_won);
}

Tensor combine(std::string_view op, Operand a, Operand b) {
  Graph graph = (a.tensor ? a.tensor : b.tensor).graph();
  return make(op, {a.tensor ? a.tensor : graph.constant(a.number), b.tensor ? b.tensor : graph.constant(b.number)});
}

}  // namespace

std::vector<Op> elementwise_ops() {
  return {
      unary("identity", Formula::identity, add_grad),
      // By y and not by the input, which then need not be kept.
      unary("relu", Formula::relu, [](Tensor y, Tensor dy, int) { return gate(dy, y); }),
      unary("relu6", Formula::relu6, [](Tensor y, Tensor dy, int) { return make("relu6_grad", {dy, y}); }),
      unary("hard_swish", Formula::hard_swish,
            [](Tensor y, Tensor dy, int) { return make("hard_swish_grad", {dy, y.input(0)}); }),
      unary("sigmoid", Formula::sigmoid, [](Tensor y, Tensor dy, int) { return dy * y * (1 - y); }),
      unary("tanh", Formula::tanh, [](Tensor y, Tensor dy, int) { return dy * (1 - square(y)); }),
      unary("softplus", Formula::softplus, [](Tensor y, Tensor dy, int) { return dy * sigmoid(y.input(0)); }),
      unary("exp", Formula::exp, [](Tensor y, Tensor dy, int) { return dy * y; }),
      unary("log", Formula::log, [](Tensor y, Tensor dy, int) { return dy / y.input(0); }),
      unary("sqrt", Formula::sqrt, [](Tensor y, Tensor dy, int) { return dy * 0.5 / y; }),
      unary("erf", Formula::erf,
            [](Tensor y, Tensor dy, int) { return dy * exp(-square(y.input(0))) * (2 * std::numbers::inv_sqrtpi); }),
      unary("round", Formula::round, no_gradient),
      binary<add_grad>("add", Formula::add),
      binary<subtract_grad>("subtract", Formula::subtract),
      binary<multiply_grad>("multiply", Formula::multiply),
      binary<divide_grad>("divide", Formula::divide),
      binary<power_grad>("power", Formula::power),
      binary<choice_grad>("minimum", Formula::minimum),
      binary<choice_grad>("maximum", Formula::maximum),
      binary<no_gradient>("less", Formula::less),
      binary<no_gradient>("equal", Formula::equal),
      binary<gate_grad>("gate", Formula::gate),
      slope("relu6_grad", Formula::relu6_grad),
      slope("hard_swish_grad", Formula::hard_swish_grad),
  };
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result = a;
  for (size_t back = 1; back <= b.size(); ++back) {
    int64_t& size = result[a.size() - back];
    const int64_t other = b[b.size() - back];
    if (size == 1) size = other;
    if (other != 1 && other != size) throw InputError("{} and {} do not broadcast", to_string(a), to_string(b));
  }
  return result;
}

Tensor operator+(Operand a, Operand b) { return combine("add", a, b); }
Tensor operator-(Operand a, Operand b) { return combine("subtract", a, b); }
Tensor operator*(Operand a, Operand b) { return combine("multiply", a, b); }
Tensor operator/(Operand a, Operand b) { return combine("divide", a, b); }
Tensor operator-(Tensor x) { return x * -1.0; }
Tensor power(Operand a, Operand b) { return combine("power", a, b); }
Tensor minimum(Operand a, Operand b) { return combine("minimum", a, b); }
Tensor maximum(Operand a, Operand b) { return combine("maximum", a, b); }
Tensor less(Operand a, Operand b) { return combine("less", a, b); }
Tensor equal(Operand a, Operand b) { return combine("equal", a, b); }
Tensor gate(Operand value, Operand condition) { return combine("gate", value, condition); }
Tensor identity(Tensor x) { return make("identity", {x}); }
Tensor relu(Tensor x) { return make("relu", {x}); }
Tensor relu6(Tensor x) { return make("relu6", {x}); }
Tensor hard_sigmoid(Tensor x) { return relu6(x + 3) * (1.0 / 6); }
Tensor hard_swish(Tensor x) { return make("hard_swish", {x}); }
Tensor sigmoid(Tensor x) { return make("sigmoid", {x}); }
Tensor tanh(Tensor x) { return make("tanh", {x}); }
Tensor softplus(Tensor x) { return make("softplus", {x}); }
Tensor exp(Tensor x) { return make("exp", {x}); }
Tensor log(Tensor x) { return make("log", {x}); }
Tensor sqrt(Tensor x) { return make("sqrt", {x}); }
Tensor erf(Tensor x) { return make("erf", {x}); }
Tensor round(Tensor x) { return make("round", {x}); }
Tensor square(Tensor x) { return x * x; }

}  // namespace tercel
