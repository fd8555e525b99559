// Steps for convolutions and pools. What follows a convolution is left to the kernel after it.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {
namespace {

// A head: a few outputs, each a long sum.
bool is_narrow(const Window& window) {
  return window.out_channels <= 4 && window.taps() * window.group_inputs() >= 512;
}

void define_direct(Lowering& lowering, Step& step, Place a, Place b, Place result) {
  const Tensor tensor = step.tensor;
  const Window window = window_of(tensor);
  const auto operands = [=] { return Convolution{window, a.data(), b.data(), result.data()}; };
  const int size = static_cast<int>(tensor.size()), run = window.group_inputs(), filter_size = window.taps() * run;
  if (window.is_depthwise() && tensor.is("conv_weight_grad")) {
    const auto shape = [&](int width) {
      return SumLayout{window.taps(), window.batch * window.out_pixels(), window.groups / width};
    };
    lowering.define_sum(step, window.groups, shape,
                        [=](auto width) { return DepthwiseWeightGradBody<width>{operands()}; });
  } else if (window.is_depthwise()) {
    lowering.define_packed(step, window.groups, [=, backward = !tensor.is("conv")](auto width) {
      return DepthwiseBody<width>{size / width, backward, operands()};
    });
  } else if (tensor.is("conv")) {
    const auto shape = [&](int width) { return SumLayout{size, filter_size / width, 1}; };
    lowering.define_sum(step, run, shape, [=](auto width) { return ConvBody<width>{operands()}; });
  } else if (tensor.is("conv_input_grad")) {
    lowering.define_packed(step, run, [=](auto width) { return InputGradBody<width>{size / width, operands()}; });
  } else {
    const auto shape = [&](int width) {
      return SumLayout{window.out_channels, window.batch * window.out_pixels(), filter_size / width};
    };
    lowering.define_sum(step, run, shape, [=](auto width) { return WeightGradBody<width>{operands()}; });
  }
}

}  // namespace

bool emit_conv(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("conv") && !tensor.is("conv_input_grad") && !tensor.is("conv_weight_grad")) return false;
  const Window window = window_of(tensor);
  Step& step = lowering.plan.add_step(tensor.op().name, tensor);
  step.multiply_adds = window.multiply_adds();
  const Place a = step.read(tensor.input(0)), b = step.read(tensor.input(1)), result = step.write(tensor);
  const std::optional<LibraryCall> call = is_narrow(window) || window.is_depthwise()
                                              ? std::nullopt
                                              : lowering.machine.find_convolution(tensor, is_aligned(step) ? 16 : 4);
  if (!call) {
    define_direct(lowering, step, a, b, result);
    return true;
  }
  step.kernel = call->library + ":" + step.kernel;
  const Place workspace = call->workspace_bytes > 0 ? step.scratch(call->workspace_bytes) : Place();
  lowering.define(step, [=, run = call->run] { run(a.data(), b.data(), result.data(), workspace.data()); });
  return true;
}

bool emit_pool(Lowering& lowering, Tensor tensor) {
  const std::optional<PoolPattern> match = match_pool(tensor, lowering.plan.uses());
  if (!match && !tensor.is("max_pool_grad")) return false;
  const Window window = window_of(tensor);
  const auto size = static_cast<int>(tensor.size());
  if (match) {
    Step& step = lowering.plan.add_step("max_pool", match->values ? match->values : tensor);
    const Place x = step.read(match->input), values = step.write(match->values), taps = step.write(match->taps);
    lowering.define_packed(step, window.in_channels, [=](auto width) {
      return PoolBody<width>{size / width, window, x.data(), values.data(), taps.data<uint8_t>()};
    });
  } else {
    Step& step = lowering.plan.add_step("max_pool_grad", tensor);
    const Place dy = step.read(tensor.input(0)), taps = step.read(tensor.input(1)), dx = step.write(tensor);
    lowering.define_packed(step, window.in_channels, [=](auto width) {
      return PoolGradBody<width>{size / width, window, dy.data(), taps.data<uint8_t>(), dx.data()};
    });
  }
  return true;
}

}  // namespace tercel::cuda
