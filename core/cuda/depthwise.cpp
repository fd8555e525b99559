// Steps for depthwise convolutions and their gradients.

#include <numeric>

#include "core/cuda/lowering.h"

namespace tercel::cuda {
namespace {

Runs runs_of(const Window& window, bool backward) {
  const WindowAxis& axis = window.width;
  const int common = std::gcd(axis.stride, axis.dilation);
  const int outputs_apart = axis.dilation / common, inputs_apart = outputs_apart * axis.stride;
  Runs runs{.backward = backward,
            .lines = window,
            .axis = axis,
            .results = backward ? axis.in : axis.out,
            .sources = backward ? axis.out : axis.in,
            .spacing = backward ? inputs_apart : outputs_apart,
            .jump = backward ? outputs_apart : inputs_apart,
            .tap_step = backward ? -axis.stride / common : 1,
            .source_step = backward ? outputs_apart : axis.dilation};
  runs.lines.width = {};
  runs.per_line = divide_up(runs.results, runs.spacing * Runs::length) * runs.spacing;
  return runs;
}

// Calls `define.operator()<width, taps, stride>()` with the best fit among those that kernel.h lists.
template <class Define>
void with_tiling(const Step& step, const Runs& runs, const Define& define) {
  const int stride = runs.jump / runs.source_step;
  const bool is_short = divide_up(runs.axis.size, std::abs(runs.tap_step)) <= 3;
  if (Lowering::pack_width(step, runs.lines.groups) == 1) return define.template operator()<1, 1, 1>();
  if (stride == 1) return is_short ? define.template operator()<4, 3, 1>() : define.template operator()<4, 5, 1>();
  if (stride == 2) return is_short ? define.template operator()<4, 3, 2>() : define.template operator()<4, 5, 2>();
  define.template operator()<4, 1, 1>();
}

// As [taps, channels], so that neighbouring threads read neighbouring weights.
Place weights_by_tap(Lowering& lowering, Tensor weights, const Window& window) {
  Step& step = lowering.plan.add_step("transpose", weights);
  const Place from = step.read(weights), to = step.produce(weights.type().bytes());
  lowering.define_kernel(step, [=, count = static_cast<int>(weights.size())] {
    return TransposeBody{count, window.groups, window.taps(), from.data(), to.data()};
  });
  return to;
}

void define_convolution(Lowering& lowering, Step& step, Tensor tensor, const Window& window) {
  const Runs runs = runs_of(window, tensor.is("conv_input_grad"));
  const Place x = step.read(tensor.input(0)), y = step.write(tensor);
  const Place weights = step.read(weights_by_tap(lowering, tensor.input(1), window));
  const int count = static_cast<int>(tensor.size()) / runs.results * runs.per_line;
  with_tiling(step, runs, [&]<int width, int taps, int stride> {
    lowering.define_kernel(step, [=] {
      return DepthwiseBody<width, taps, stride>{count / width, runs, x.data(), weights.data(), y.data()};
    });
  });
}

void define_weight_grad(Lowering& lowering, Step& step, Tensor tensor, const Window& window) {
  const Runs runs = runs_of(window, false);
  const Place x = step.read(tensor.input(0)), dy = step.read(tensor.input(1)), dw = step.write(tensor);
  with_tiling(step, runs, [&]<int width, int taps, int stride> {
    const auto make = [=] {
      return DepthwiseWeightGradBody<width, taps, stride>{runs, x.data(), dy.data(), dw.data()};
    };
    const SumLayout shape{runs.lines.taps() * make().groups_per_line(),
                          window.batch * runs.lines.out_pixels() * runs.per_line, window.groups / width};
    lowering.define_sum(step, shape, make);
  });
}

}  // namespace

void emit_depthwise(Lowering& lowering, Tensor tensor) {
  const Window window = window_of(tensor);
  Step& step = lowering.plan.add_step("depthwise_" + tensor.op().name, tensor);
  step.multiply_adds = window.multiply_adds();
  (tensor.is("conv_weight_grad") ? define_weight_grad : define_convolution)(lowering, step, tensor, window);
}

}  // namespace tercel::cuda
