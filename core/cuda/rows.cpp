// Steps for sums, and for batch normalisation in training.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {
namespace {

// A tensor as [rows, channels].
struct Rows {
  explicit Rows(Tensor x) : channels(static_cast<int>(x.dim(-1))), rows(static_cast<int>(x.size() / channels)) {}

  int packs(int width) const { return rows * channels / width; }
  auto sum_shape() const {
    return [*this](int width) { return SumLayout{1, rows, channels / width}; };
  }

  int channels, rows;
};

// Records what a normalisation kernel reads. Input `x_index` of `op` is x, and the next its moments.
auto read_normalisation(Step& step, Tensor op, int x_index, const NormaliseGradPattern& parts) {
  const Rows shape(op.input(0));
  const auto epsilon = static_cast<float>(op.attributes().real("epsilon"));
  const Place x = step.read(op.input(x_index)), moments = step.read(op.input(x_index + 1));
  const Place dy = step.read(parts.dy), gain = step.read(parts.gain), shift = step.read(parts.shift);
  return [=, activation = parts.activation] {
    return Normalisation{shape.rows, shape.channels, epsilon,     activation,  x.data(),
                         dy.data(),  moments.data(), gain.data(), shift.data()};
  };
}

// Records the reads of a branch, and takes over the addition of its bias if `tensor` is one that this step may skip.
auto read_branch(const Lowering& lowering, Step& step, Tensor tensor) {
  const Uses& uses = lowering.plan.uses();
  const bool skippable = tensor.is("add") && uses.used_once(tensor);
  const std::optional<ConvPattern> match = skippable ? match_conv(tensor, uses, true) : std::nullopt;
  const ConvPattern parts = match && !match->residual ? *match : ConvPattern{.conv = tensor};
  return std::pair(step.read(parts.conv), step.read(parts.bias));
}

void emit_moments(Lowering& lowering, Tensor tensor) {
  const Tensor input = tensor.input(0);
  const Rows shape(input);
  const std::optional<ConvPattern> epilogue =
      input.is("add") ? match_conv(input, lowering.plan.uses(), lowering.fuse) : std::nullopt;
  const ConvPattern parts = epilogue.value_or(ConvPattern{.conv = input});
  Step& step = lowering.plan.add_step("moments", tensor);
  const Place x = step.read(parts.conv), bias = step.read(parts.bias);
  const auto residual = read_branch(lowering, step, parts.residual);
  const Place sum = step.write(epilogue ? input : Tensor()), moments = step.write(tensor);
  lowering.define_sum(step, shape.channels, shape.sum_shape(), [=](auto width) {
    const Biased first{x.data(), bias.data()}, second{residual.first.data(), residual.second.data()};
    return MomentsBody<width>{shape.rows, shape.channels, first, second, sum.data(), moments.data()};
  });
}

void emit_forward(Lowering& lowering, Tensor tensor, const NormalisePattern& match) {
  const Rows shape(tensor);
  const Tensor op = match.normalise;
  Step& step = lowering.plan.add_step("normalise", tensor);
  const auto operands =
      read_normalisation(step, op, 0, {.gain = op.input(2), .shift = op.input(3), .activation = match.activation});
  const Place y = step.write(tensor);
  lowering.define_packed(step, shape.channels,
                         [=](auto width) { return NormaliseBody<width>{shape.packs(width), operands(), y.data()}; });
}

void emit_grad_sums(Lowering& lowering, Tensor tensor) {
  const Rows shape(tensor.input(0));
  Step& step = lowering.plan.add_step("normalise_sums", tensor);
  const auto operands = read_normalisation(step, tensor, 1, match_normalise_grad(tensor, lowering.fuse));
  const Place sums = step.write(tensor);
  lowering.define_sum(step, shape.channels, shape.sum_shape(),
                      [=](auto width) { return NormaliseSumsBody<width>{operands(), sums.data()}; });
}

// normalise_grad + residual, which is how the gradient leaves a residual block.
struct GradPattern {
  Tensor op, residual;
};

std::optional<GradPattern> match_grad(const Lowering& lowering, Tensor tensor) {
  if (tensor.is("normalise_grad")) return GradPattern{tensor};
  if (!lowering.fuse || !tensor.is("add") || tensor.input(0).shape() != tensor.input(1).shape()) return std::nullopt;
  for (const int side : {0, 1}) {
    const Tensor op = tensor.input(side);
    if (op.is("normalise_grad") && lowering.plan.uses().used_once(op)) return GradPattern{op, tensor.input(1 - side)};
  }
  return std::nullopt;
}

void emit_grad(Lowering& lowering, Tensor tensor, const GradPattern& match) {
  const Rows shape(tensor);
  NormaliseGradPattern parts = match_normalise_grad(match.op, lowering.fuse);
  parts.gain = match.op.input(3);
  Step& step = lowering.plan.add_step("normalise_grad", tensor);
  const auto operands = read_normalisation(step, match.op, 1, parts);
  const Place sums = step.read(match.op.input(4)), residual = step.read(match.residual), dx = step.write(tensor);
  step.may_overwrite(lowering.plan.place(parts.dy));
  lowering.define_packed(step, shape.channels, [=](auto width) {
    return NormaliseGradBody<width>{shape.packs(width), operands(), sums.data(), residual.data(), dx.data()};
  });
}

}  // namespace

bool emit_normalise(Lowering& lowering, Tensor tensor) {
  if (tensor.is("moments")) {
    emit_moments(lowering, tensor);
  } else if (tensor.is("normalise_sums")) {
    emit_grad_sums(lowering, tensor);
  } else if (const auto backward = match_grad(lowering, tensor)) {
    emit_grad(lowering, tensor, *backward);
  } else if (const auto forward = match_normalise(tensor, lowering.plan.uses(), lowering.fuse)) {
    emit_forward(lowering, tensor, *forward);
  } else {
    return false;
  }
  return true;
}

void define_row_sum(Lowering& lowering, Step& step, Place x, const Spread& shape, Tensor tensor) {
  const Place y = step.write(tensor);
  const auto sum_shape = [&](int width) { return SumLayout{shape.outer, shape.repeat, shape.period / width}; };
  lowering.define_sum(step, shape.period, sum_shape,
                      [=](auto width) { return SumBody<width>{shape.repeat, shape.period, x.data(), y.data()}; });
}

bool emit_sum(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("sum")) return false;
  Step& step = lowering.plan.add_step("sum", tensor);
  define_row_sum(lowering, step, step.read(tensor.input(0)), spread_of(tensor.shape(), tensor.input(0).shape()),
                 tensor);
  return true;
}

}  // namespace tercel::cuda
