// max_pool(x), max_pool_tap(x), which gives the winning tap as a byte, and max_pool_grad(dy, tap).

#include <limits>

#include "core/ops/families.h"
#include "core/ops/window.h"

namespace tercel {
namespace {

Type tap_type(const Attributes& attributes, const Inputs& inputs) {
  const Shape shape = pooled_shape(attributes, inputs[0].shape());
  if (element_count(attributes.integers("size")) > 256) throw InputError("a trained pool has at most 256 taps");
  return {shape, DType::u8};
}

Type grad_type(const Attributes& attributes, const Inputs& inputs) {
  const Shape& shape = attributes.integers("shape");
  for (const Tensor input : inputs) expect_shape(input, pooled_shape(attributes, shape), "each input");
  return {shape};
}

// Calls visit(index in y, the winning tap, its value).
template <class Call, class Visit>
void for_each_maximum(const Call& call, const Visit& visit) {
  const Window window = window_of(call.tensor);
  const int channels = window.in_channels;
  const auto x = call.in(0);
  for (int i = 0; i < call.result.size(); ++i) {
    int winner = -1;
    RealOf<Call> best = 0;
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int source = window.source(i / channels, tap);
      if (source < 0) continue;
      const auto value = x[source * channels + i % channels];
      if (winner >= 0 && !(value > best)) continue;
      winner = tap;
      best = value;
    }
    visit(i, winner, best);
  }
}

constexpr auto pool_reference = [](const auto& call) {
  for_each_maximum(call, [y = call.out()](int i, int, auto value) { y[i] = value; });
};

constexpr auto tap_reference = [](const auto& call) {
  for_each_maximum(call, [y = call.template out<uint8_t>()](int i, int tap, auto) { y[i] = tap; });
};

constexpr auto grad_reference = [](const auto& call) {
  const Window window = window_of(call.tensor);
  const int channels = window.in_channels;
  const auto dy = call.in(0);
  const auto tap = call.template in<uint8_t>(1);
  const auto dx = call.out();
  for (int i = 0; i < std::ssize(dy); ++i) dx[window.source(i / channels, tap[i]) * channels + i % channels] += dy[i];
};

Tensor pool_gradient(Tensor y, Tensor dy, int /*index*/) {
  const Tensor tap = make("max_pool_tap", y.inputs(), y.attributes());
  return make("max_pool_grad", {dy, tap}, Attributes(y.attributes()).set("shape", y.input(0).shape()));
}

}  // namespace

Shape pooled_shape(const Attributes& attributes, const Shape& input) {
  const Window window = slide_window(attributes, input, input.empty() ? 1 : input.back());
  for (const WindowAxis& axis : {window.depth, window.height, window.width}) {
    if (axis.dilation != 1) throw InputError("a pool cannot be dilated");
    if (axis.pad >= axis.size || axis.source(axis.out - 1, 0) >= axis.in)
      throw InputError("a window holds only padding");
  }
  return output_shape(window, input);
}

std::vector<Op> pool_ops() {
  return {
      {.name = "max_pool",
       .inputs = floats(1),
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return Type{pooled_shape(attributes, x[0].shape())}; },
       .gradient = pool_gradient,
       .reference = pool_reference},
      {.name = "max_pool_tap",
       .inputs = floats(1),
       .infer = tap_type,
       .gradient = no_gradient,
       .reference = tap_reference},
      {.name = "max_pool_grad", .inputs = {DType::f32, DType::u8}, .infer = grad_type, .reference = grad_reference},
  };
}

Tensor max_pool(Tensor x, const PerAxis& size, const WindowOptions& options) {
  return make("max_pool", {x}, window_attributes(x.shape(), size.values, options));
}

}  // namespace tercel
