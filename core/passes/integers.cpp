#include "core/passes/integers.h"

#include <numeric>

#include "core/ops/int8.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"
#include "core/passes/uses.h"

namespace tercel {
namespace {

// activation(source * multiplier + bias + residual * residual_scale) * after_scale, with any of its parts absent.
struct Expression {
  Tensor source, multiplier, bias, residual, residual_scale, after_scale;
  Activation activation = Activation::none;
};

// Pixels that are only shifted are levels already.
bool holds_pixel_levels(Tensor tensor) {
  const auto is_zero_point = [](double offset) { return offset <= 0 && offset >= -255 && offset == std::rint(offset); };
  return tensor.is("from_pixels") && std::ranges::all_of(tensor.attributes().reals("offset"), is_zero_point) &&
         std::ranges::all_of(tensor.attributes().reals("scale"), [](double scale) { return scale == 1; });
}

class Converter {
 public:
  explicit Converter(const Graph& graph) : uses_(graph), bytes_(graph.tensors().size()) {}

  Tensor convert(Tensor old, Rewriter& now) {
    if (old.type().dtype != DType::f32 || old.rank() < 2 || uses_.fixed(old)) return {};
    if (const ByteTensor bytes = bytes_[old.id()] = make_bytes(old, now))
      return old.is("from_pixels") ? Tensor() : int8_rescale(bytes, make_ending({.source = old}, {}, now));
    if (sums_pixels(old) && in_bytes(old.input(0)))
      return make("int8_sum", {in_bytes(old.input(0)).values, in_bytes(old.input(0)).zero});
    const Expression expression = match(old, false);
    return is_int8_conv(expression.source) || in_bytes(expression.source) ? compute(expression, {}, now) : Tensor();
  }

 private:
  const ByteTensor& in_bytes(Tensor old) const { return bytes_[old.id()]; }
  bool is_int8_conv(Tensor old) const {
    return old.is("conv") && in_bytes(old.input(0)) && old.input(1).is("weight_levels") && uses_.fixed(old.input(1));
  }
  bool is_factor(Tensor small, Tensor large) const {
    return uses_.fixed(small) && small.shape() == Shape{large.dim(-1)};
  }

  ByteTensor make_bytes(Tensor old, Rewriter& now) const {
    if (old.is("byte_levels") && uses_.fixed(old.input(1)))
      return {compute(match(old.input(0), true), now(old.input(1)), now), now(old.input(1))};
    if (holds_pixel_levels(old))
      return {now(old.input(0)), -now.graph().constant({old.dim(-1)}, old.attributes().reals("offset"))};
    if (!old.is("max_pool") && !joins_channels(old)) return {};
    std::vector<Tensor> values, zeros;
    for (const Tensor part : old.inputs()) {
      if (!in_bytes(part)) return {};
      values.push_back(in_bytes(part).values);
      zeros.push_back(in_bytes(part).zero);
    }
    return {make("int8_" + old.op().name, values, old.attributes()), zeros.size() > 1 ? concat(zeros) : zeros[0]};
  }

  // It takes the operands in the order in which the quantiser writes them. A part that others read too is worked out
  // twice, unless that would repeat a convolution.
  Expression match(Tensor old, bool is_inner) const {
    Expression found{.source = old};
    const auto peel = [&](bool matches, Tensor* operand = nullptr) {
      if (!matches || (is_inner && !uses_.used_once(found.source) && !in_bytes(found.source.input(0)))) return false;
      if (found.source.input(0).shape() != old.shape()) return false;
      if (operand) *operand = found.source.input(1);
      found.source = found.source.input(0);
      return is_inner = true;
    };
    const auto adjusts = [&](Tensor tensor, const char* op) {
      return tensor.is(op) && is_factor(tensor.input(1), old);
    };
    const auto activates = [](Tensor tensor) { return activation_of(tensor) != Activation::none; };

    const Expression whole = found;
    peel(adjusts(found.source, "multiply") && activates(found.source.input(0)), &found.after_scale);
    if (const Activation activation = activation_of(found.source); peel(activates(found.source))) {
      found.activation = activation;
    } else {
      found = whole;
    }
    const Tensor added = found.source.is("add") ? found.source.input(1) : Tensor();
    if (peel(adjusts(added, "multiply") && in_bytes(added.input(0)) && added.input(0).shape() == old.shape())) {
      found.residual = added.input(0);
      found.residual_scale = added.input(1);
    }
    peel(adjusts(found.source, "add"), &found.bias);
    const bool gated =
        found.source.is("multiply") && in_bytes(found.source.input(0)) && is_gate(found.source.input(1), old);
    peel(gated || adjusts(found.source, "multiply"), &found.multiplier);
    return found;
  }

  // To floats, or if there is a `zero`, to bytes.
  Int8Ending make_ending(const Expression& parts, Tensor zero, Rewriter& now) const {
    const auto or_else = [&](Tensor part, double value) {
      return part ? now(part) : broadcast(now.graph().constant(value), {parts.source.dim(-1)});
    };
    Int8Ending ending{.multiplier = or_else(parts.multiplier, 1),
                      .bias = or_else(parts.bias, 0),
                      .after_scale = or_else(parts.after_scale, 1),
                      .after_zero = zero ? zero : or_else({}, 0),
                      .activation = parts.activation,
                      .to_bytes = static_cast<bool>(zero)};
    if (parts.residual) {
      ending.residual = in_bytes(parts.residual).values;
      ending.residual_scale = now(parts.residual_scale);
      ending.bias = ending.bias - in_bytes(parts.residual).zero * ending.residual_scale;
    }
    if (zero && parts.activation == Activation::none) ending.bias = ending.bias + zero;
    return ending;
  }

  Tensor compute(const Expression& parts, Tensor zero, Rewriter& now) const {
    const Int8Ending ending = make_ending(parts, zero, now);
    const Tensor source = parts.source;
    if (is_int8_conv(source) && uses_.readers(source).size() <= 1)
      return int8_conv(in_bytes(source.input(0)), now(source.input(1)), source.attributes(), ending);
    if (in_bytes(source)) return int8_rescale(in_bytes(source), ending);
    return zero ? int8_quantise(now(source), ending) : Tensor();
  }

  Uses uses_;
  std::vector<ByteTensor> bytes_;  // by the id of the levels that they hold
};

}  // namespace

Graph use_integers(const Graph& graph) {
  Converter converter(graph);
  return clone(rewrite(graph, [&](Tensor old, Rewriter& now) { return converter.convert(old, now); }));
}

Activation activation_of(Tensor tensor) {
  if (tensor.is("relu")) return Activation::relu;
  if (tensor.is("relu6")) return Activation::relu6;
  return tensor.is("hard_swish") ? Activation::hard_swish : Activation::none;
}

bool sums_pixels(Tensor tensor) {
  if (!tensor.is("sum") || tensor.rank() < 3) return false;
  std::vector<int64_t> spatial(tensor.rank() - 2);
  std::ranges::iota(spatial, 1);
  return tensor.attributes().integers("axes") == spatial;
}

bool is_gate(Tensor small, Tensor large) {
  return small.rank() == large.rank() && small.dim(0) == large.dim(0) && small.dim(-1) == large.dim(-1) &&
         small.size() == large.dim(0) * large.dim(-1);
}

bool joins_channels(Tensor tensor) {
  return tensor.is("concat") && tensor.attributes().integer("axis") == tensor.rank() - 1;
}

}  // namespace tercel
