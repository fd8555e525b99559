// Steps for a ResizedLossPattern. The gradient gathers, first across and then down, so it needs no atomics.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {
namespace {

auto read_logits(Step& step, const ResizedLossPattern& match) {
  const Place small = step.read(match.resize.input(0)), labels = step.read(match.labels);
  return [=, size = resizing_of(match.resize)] { return ResizedLogits{size, small.data(), labels.data()}; };
}

// Writes the losses, or where the pattern is their gradient, the divisors.
Place emit_pixels(Lowering& lowering, Tensor tensor, const ResizedLossPattern& match) {
  Step& step = lowering.plan.add_step(match.dy ? "resized_loss_divisors" : "resized_loss", tensor);
  const auto logits = read_logits(step, match);
  const auto count = static_cast<int>(match.labels.size());
  const Place losses = step.write(match.dy ? Tensor() : tensor);
  const Place divisors = match.dy ? step.produce(count * sizeof(Pack<2>)) : Place();
  lowering.define_kernel(step, [=] { return ResizedLossBody{count, logits(), losses.data(), divisors.data()}; });
  return divisors;
}

Place emit_across(Lowering& lowering, Tensor tensor, const ResizedLossPattern& match, Place divisors) {
  const Resizing size = resizing_of(match.resize);
  const int count = size.batch * size.height.out * size.width.in * size.channels;
  Step& step = lowering.plan.add_step("resized_loss_grad", tensor);
  const auto logits = read_logits(step, match);
  step.read(divisors);
  const Place dy = step.read(match.dy), narrowed = step.produce(count * sizeof(float));
  lowering.define_kernel(step, [=] {
    return ResizedLossGradBody{count, logits(), divisors.data(), dy.data(), narrowed.data()};
  });
  return narrowed;
}

void emit_down(Lowering& lowering, Tensor tensor, Place narrowed) {
  Resizing down = resizing_of(tensor);
  down.width = {.in = down.width.in, .out = down.width.in, .step = 1, .start = 0, .unit = 1, .nearest = true};
  Step& step = lowering.plan.add_step("resize_grad", tensor);
  step.read(narrowed);
  lowering.define_kernel(step, [=, count = static_cast<int>(tensor.size()), result = step.write(tensor)] {
    return SharedBody<ResizeGradBody>{count, {down}, {{narrowed.data()}, result.data()}};
  });
}

}  // namespace

bool emit_resized_loss(Lowering& lowering, Tensor tensor) {
  const auto match = lowering.fuse ? match_resized_loss(tensor, lowering.plan.uses()) : std::nullopt;
  if (!match || match->resize.dim(-1) > ResizedLogits::most_classes) return false;
  const Place divisors = emit_pixels(lowering, tensor, *match);
  if (match->dy) emit_down(lowering, tensor, emit_across(lowering, tensor, *match, divisors));
  return true;
}

}  // namespace tercel::cuda
