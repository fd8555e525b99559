// Steps for a ResizedLossPattern. The gradient gathers, first across and then down, so it needs no atomics.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {
namespace {

// Writes the losses, or where the pattern is their gradient, returns that gathered across.
Place emit_rows(Lowering& lowering, Tensor tensor, const ResizedLossPattern& match) {
  const Resizing size = resizing_of(match.resize);
  const int rows = size.batch * size.height.out;
  Step& step = lowering.plan.add_step(match.dy ? "resized_loss_grad" : "resized_loss", tensor);
  const Place small = step.read(match.resize.input(0)), labels = step.read(match.labels), dy = step.read(match.dy);
  const Place result =
      match.dy ? step.produce(sizeof(float) * rows * size.width.in * size.channels) : step.write(tensor);
  lowering.define_kernel(
      step, [=] { return ResizedLossBody{rows, size, small.data(), labels.data(), dy.data(), result.data()}; });
  return result;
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
  if (!match || ResizedLossBody{.size = resizing_of(match->resize)}.shared_bytes() > most_shared_bytes) return false;
  const Place result = emit_rows(lowering, tensor, *match);
  if (match->dy) emit_down(lowering, tensor, result);
  return true;
}

}  // namespace tercel::cuda
