// Steps for convolutions and their gradients. What follows a convolution is left to the kernel after it.

#include "core/cuda/lowering.h"

namespace tercel::cuda {
namespace {

using Direction = ConvProblem::Direction;

// A head: a few outputs, each a long sum.
bool is_narrow(const Window& window) {
  return window.out_channels <= 4 && window.taps() * window.group_inputs() >= 512;
}

Step& add_conv_step(Lowering& lowering, std::string kernel, Tensor tensor) {
  Step& step = lowering.plan.add_step(std::move(kernel), tensor);
  step.multiply_adds = window_of(tensor).multiply_adds();
  return step;
}

void emit_own(Lowering& lowering, Tensor tensor, Direction direction) {
  const Window window = window_of(tensor);
  Step& step = add_conv_step(lowering, tensor.op().name, tensor);
  const Place a = step.read(tensor.input(0)), b = step.read(tensor.input(1)), result = step.write(tensor);
  const auto operands = [=] { return Convolution{window, a.data(), b.data(), result.data()}; };
  const int size = static_cast<int>(tensor.size()), run = window.group_inputs(), filter_size = window.taps() * run;
  const int pixels = window.batch * window.out_pixels();
  if (direction == Direction::forward) {
    const auto shape = [&](int width) { return SumLayout{size, filter_size / width, 1}; };
    lowering.define_sum(step, run, shape, [=](auto width) { return ConvBody<width>{operands()}; });
  } else if (direction == Direction::input_grad) {
    lowering.define_packed(step, run, [=](auto width) { return InputGradBody<width>{size / width, operands()}; });
  } else {
    const auto shape = [&](int width) { return SumLayout{window.out_channels, pixels, filter_size / width}; };
    lowering.define_sum(step, run, shape, [=](auto width) { return WeightGradBody<width>{operands()}; });
  }
}

// Most of cuDNN's engines pad both ends of an axis alike. Where that gives another number of outputs, as it can with
// TensorFlow's SAME, cuDNN works on a copy of the input that holds its own padding.
struct EvenPadding {
  explicit EvenPadding(const Window& original) : window(original) {
    pad.batch = crop.batch = window.batch;
    pad.in_channels = crop.in_channels = window.in_channels;
    for (const auto which : {&Window::depth, &Window::height, &Window::width}) {
      WindowAxis& axis = window.*which;
      const int span = axis.source(axis.out - 1, axis.size - 1) + 1 + axis.pad, spare = axis.in + 2 * axis.pad - span;
      const bool even = spare >= 0 && spare < axis.stride;
      const int length = even ? axis.in : span, before = even ? 0 : axis.pad;
      pad.*which = {.in = axis.in, .out = length, .pad = before};
      crop.*which = {.in = length, .out = axis.in, .pad = -before};
      axis.in = length;
      axis.pad -= before;
    }
    copies = window != original;
  }

  Window window;
  Window pad, crop;  // for a ReframeBody: from the input to its copy, and back
  bool copies;
};

size_t reframed_bytes(const Window& frame) {
  return sizeof(float) * frame.batch * frame.out_pixels() * frame.in_channels;
}

void define_reframe(Lowering& lowering, const Step& step, const Window& frame, Place from, Place to) {
  lowering.define_packed(step, frame.in_channels, [=](auto width) {
    return ReframeBody<width>{static_cast<int>(reframed_bytes(frame) / sizeof(Pack<width>)), frame, from.data(),
                              to.data()};
  });
}

Place padded_copy(Lowering& lowering, Tensor conv, const Window& pad) {
  Step& step = lowering.plan.add_step("pad_input", conv);
  const Place x = step.read(conv.input(0)), copy = step.produce(reframed_bytes(pad));
  define_reframe(lowering, step, pad, x, copy);
  return copy;
}

bool emit_library_call(Lowering& lowering, Tensor tensor, Direction direction) {
  const EvenPadding even(window_of(tensor));
  const bool aligned = lowering.starts_a_pack(tensor.input(0)) && lowering.starts_a_pack(tensor.input(1));
  const std::optional<LibraryCall> call = lowering.machine.find_call({direction, even.window, aligned ? 16 : 4});
  if (!call) return false;

  const bool crops = even.copies && direction == Direction::input_grad, pads = even.copies && !crops;
  Step& step = add_conv_step(lowering, call->library + ":" + tensor.op().name, tensor);
  const Place a = pads ? step.read(padded_copy(lowering, tensor, even.pad)) : step.read(tensor.input(0));
  const Place b = step.read(tensor.input(1));
  const Place result = crops ? step.produce(reframed_bytes(even.pad)) : step.write(tensor);
  const Place workspace = call->workspace_bytes > 0 ? step.scratch(call->workspace_bytes) : Place();
  lowering.define(step, [=, run = call->run] { run(a.data(), b.data(), result.data(), workspace.data()); });
  if (crops) {
    Step& crop = lowering.plan.add_step("crop_gradient", tensor);
    define_reframe(lowering, crop, even.crop, crop.read(result), crop.write(tensor));
  }
  return true;
}

}  // namespace

bool emit_conv(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("conv") && !tensor.is("conv_input_grad") && !tensor.is("conv_weight_grad")) return false;
  const Direction direction = tensor.is("conv")              ? Direction::forward
                              : tensor.is("conv_input_grad") ? Direction::input_grad
                                                             : Direction::weight_grad;
  const Window window = window_of(tensor);
  if (window.is_depthwise()) {
    emit_depthwise(lowering, tensor);
  } else if (is_narrow(window) || !emit_library_call(lowering, tensor, direction)) {
    emit_own(lowering, tensor, direction);
  }
  return true;
}

}  // namespace tercel::cuda
