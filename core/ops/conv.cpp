// conv(x, weight), conv_input_grad(dy, weight) and conv_weight_grad(x, dy).

#include "core/ops/families.h"
#include "core/ops/window.h"

namespace tercel {
namespace {

Shape weight_shape(const Attributes& attributes, const Window& window) {
  Shape shape = attributes.integers("size");
  shape.insert(shape.begin(), window.out_channels);
  shape.push_back(window.group_inputs());
  return shape;
}

Type conv_type(const Attributes& attributes, const Inputs& inputs) {
  if (inputs[1].rank() != inputs[0].rank() || inputs[1].rank() == 0 || inputs[1].size() < 0) {
    throw InputError("the weight must be [out channels, a size for each spatial axis, in channels / groups]");
  }
  const Window window = slide_window(attributes, inputs[0].shape(), inputs[1].dim(0));
  expect_shape(inputs[1], weight_shape(attributes, window), "the weight");
  return {output_shape(window, inputs[0].shape())};
}

Type input_grad_type(const Attributes& attributes, const Inputs& inputs) {
  const Shape& shape = attributes.integers("shape");
  const Window window = slide_window(attributes, shape, channels_of(inputs[0]));
  expect_shape(inputs[0], output_shape(window, shape), "the output's gradient");
  expect_shape(inputs[1], weight_shape(attributes, window), "the weight");
  return {shape};
}

Type weight_grad_type(const Attributes& attributes, const Inputs& inputs) {
  const Window window = slide_window(attributes, inputs[0].shape(), channels_of(inputs[1]));
  expect_shape(inputs[1], output_shape(window, inputs[0].shape()), "the output's gradient");
  return {weight_shape(attributes, window)};
}

// Calls visit(index in x, index in the weight, index in y) for every product that the convolution sums.
template <class Visit>
void for_each_product(Tensor tensor, const Visit& visit) {
  const Window window = window_of(tensor);
  const int inputs = window.group_inputs();
  for (int pixel = 0; pixel < window.batch * window.out_pixels(); ++pixel) {
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int source = window.source(pixel, tap);
      if (source < 0) continue;
      for (int out = 0; out < window.out_channels; ++out) {
        const int x = source * window.in_channels + out / window.group_outputs() * inputs;
        const int w = (out * window.taps() + tap) * inputs;
        for (int in = 0; in < inputs; ++in) visit(x + in, w + in, pixel * window.out_channels + out);
      }
    }
  }
}

constexpr auto conv_reference = [](const auto& call) {
  for_each_product(call.tensor,
                   [x = call.in(0), w = call.in(1), y = call.out()](int i, int k, int o) { y[o] += x[i] * w[k]; });
};

constexpr auto input_grad_reference = [](const auto& call) {
  for_each_product(call.tensor,
                   [dy = call.in(0), w = call.in(1), dx = call.out()](int i, int k, int o) { dx[i] += dy[o] * w[k]; });
};

constexpr auto weight_grad_reference = [](const auto& call) {
  for_each_product(call.tensor,
                   [x = call.in(0), dy = call.in(1), dw = call.out()](int i, int k, int o) { dw[k] += x[i] * dy[o]; });
};

Tensor conv_gradient(Tensor y, Tensor dy, int index) {
  if (index == 1) return make("conv_weight_grad", {y.input(0), dy}, y.attributes());
  return make("conv_input_grad", {dy, y.input(1)}, Attributes(y.attributes()).set("shape", y.input(0).shape()));
}

Tensor input_grad_gradient(Tensor y, Tensor dy, int index) {
  Attributes window;
  for (const auto& [key, value] : y.attributes().values()) {
    if (key != "shape") window.set(key, value);
  }
  return index == 0 ? make("conv", {dy, y.input(1)}, window) : make("conv_weight_grad", {dy, y.input(0)}, window);
}

Shape window_size(Tensor weight) {
  return weight.rank() > 2 ? Shape(weight.shape().begin() + 1, weight.shape().end() - 1) : Shape{};
}

}  // namespace

std::vector<Op> conv_ops() {
  return {
      {.name = "conv", .inputs = floats(2), .infer = conv_type, .gradient = conv_gradient, .reference = conv_reference},
      {.name = "conv_input_grad",
       .inputs = floats(2),
       .infer = input_grad_type,
       .gradient = input_grad_gradient,
       .reference = input_grad_reference},
      {.name = "conv_weight_grad", .inputs = floats(2), .infer = weight_grad_type, .reference = weight_grad_reference},
  };
}

Tensor conv(Tensor x, Tensor weight, const WindowOptions& options) {
  return make("conv", {x, weight}, window_attributes(x.shape(), window_size(weight), options));
}

Tensor transposed_conv(Tensor x, Tensor weight, const Shape& shape, const WindowOptions& options) {
  return make("conv_input_grad", {x, weight},
              window_attributes(shape, window_size(weight), options).set("shape", shape));
}

Tensor matrix_product(Tensor a, Tensor b) { return transposed_conv(a, b, {a.dim(0), b.dim(-1)}); }

Tensor transposed_product(Tensor a, Tensor b) {
  return make("conv_weight_grad", {b, a}, window_attributes(b.shape(), {}, {}));
}

}  // namespace tercel
