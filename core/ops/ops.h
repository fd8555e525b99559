#pragma once

#include <initializer_list>

#include "core/graph/graph.h"

// The ops, as free functions that add to the graph of their arguments. Activations are [batch, spatial..., channels].

namespace tercel {

// Element-wise, with NumPy's broadcasting.

// A tensor or a plain number.
struct Operand {
  Operand(Tensor tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}
  Tensor tensor;
  double number = 0;
};

Tensor operator+(Operand a, Operand b);
Tensor operator-(Operand a, Operand b);
Tensor operator*(Operand a, Operand b);
Tensor operator/(Operand a, Operand b);
Tensor operator-(Tensor x);
Tensor power(Operand a, Operand b);
Tensor minimum(Operand a, Operand b);
Tensor maximum(Operand a, Operand b);
// 1 or 0. `equal(x, x)` is 0 just where x is NaN.
Tensor less(Operand a, Operand b);
Tensor equal(Operand a, Operand b);
// `value` where `condition` is above zero, and elsewhere 0, even if the value is NaN.
Tensor gate(Operand value, Operand condition);
Tensor identity(Tensor x);
Tensor relu(Tensor x);
Tensor relu6(Tensor x);
Tensor hard_sigmoid(Tensor x);
Tensor hard_swish(Tensor x);
Tensor sigmoid(Tensor x);
Tensor tanh(Tensor x);
Tensor softplus(Tensor x);
Tensor exp(Tensor x);
Tensor log(Tensor x);
Tensor sqrt(Tensor x);
Tensor erf(Tensor x);
// To the nearest whole number, and a half to the even one.
Tensor round(Tensor x);
Tensor square(Tensor x);

// Shapes and sums. Negative axes count from the end.

Tensor reshape(Tensor x, const Shape& shape);
// To [batch, everything else].
Tensor flatten(Tensor x);
// Axis i of the result is axis order[i] of x.
inline constexpr int most_transposed_axes = 8;
Tensor transpose(Tensor x, const std::vector<int64_t>& order);
Tensor broadcast(Tensor x, const Shape& shape);
Tensor slice(Tensor x, int axis, int64_t begin, int64_t end);
// With zeros.
Tensor pad(Tensor x, int axis, int64_t before, int64_t after);
// More parts than one op takes are joined in stages.
inline constexpr int most_concat_parts = 8;
Tensor concat(const std::vector<Tensor>& parts, int axis = -1);
// The summed axes stay, with size 1.
Tensor sum(Tensor x, const std::vector<int64_t>& axes);
Tensor mean(Tensor x, const std::vector<int64_t>& axes);
// Over everything, to a scalar.
Tensor sum(Tensor x);
Tensor mean(Tensor x);
// Sums over the axes along which `shape` was broadcast to give x.
Tensor sum_to(Tensor x, const Shape& shape);

// Convolution and pooling, over 0 to 3 spatial axes.

// One number for all spatial axes, or one for each.
struct PerAxis {
  PerAxis() = default;
  PerAxis(int all) : values{all} {}
  PerAxis(std::initializer_list<int64_t> each) : values(each) {}
  PerAxis(std::vector<int64_t> each) : values(std::move(each)) {}
  std::vector<int64_t> values;
};

struct WindowOptions {
  PerAxis stride = 1;
  PerAxis pad = 0;
  PerAxis pad_after;  // where it differs from `pad`
  bool same = false;  // TensorFlow's SAME padding, in place of `pad`
  PerAxis dilation = 1;
  int groups = 1;
};

// The weight is [out channels, spatial..., in channels / groups]. With no spatial axes this is a dense layer.
Tensor conv(Tensor x, Tensor weight, const WindowOptions& options = {});
// The convolution that would take a tensor of `shape` to that of x, run backwards.
Tensor transposed_conv(Tensor x, Tensor weight, const Shape& shape, const WindowOptions& options = {});
// Of matrices: a b, and the transpose of a times b, which has no gradient. conv(a, b) is a times the transpose of b.
Tensor matrix_product(Tensor a, Tensor b);
Tensor transposed_product(Tensor a, Tensor b);
// Padding never wins the maximum. Of equal values, the first takes the gradient.
Tensor max_pool(Tensor x, const PerAxis& size, const WindowOptions& options = {});

// Padding counts in the divisor only if `counts_padding`, which is PyTorch's default and not TensorFlow's.
Tensor average_pool(Tensor x, const PerAxis& size, const WindowOptions& options = {}, bool counts_padding = false);

struct ResponseNormOptions {
  int radius = 5;
  double bias = 1, alpha = 1e-4, beta = 0.75;
};

// x / (bias + alpha * s)^beta, where s sums the squares of the channels within `radius`. As in TensorFlow, s is not
// divided by their number.
Tensor response_norm(Tensor x, const ResponseNormOptions& options = {});

struct ResizeOptions {
  // Where the centre of output d lies in the input.
  enum class Grid : uint8_t {
    half_pixel,  // (d + 0.5) * in / out - 0.5
    corners,     // d * (in - 1) / (out - 1)
    origin,      // d * in / out; with `nearest` this rounds down, as PyTorch's "nearest" does
  };

  bool nearest = false;  // or bilinear
  Grid grid = Grid::half_pixel;
};

// Of [batch, height, width, channels].
Tensor resize(Tensor x, int64_t height, int64_t width, const ResizeOptions& options = {});
// To the height and width of `like`, whatever the size of the input that the graph is compiled for.
Tensor resize_like(Tensor x, Tensor like, const ResizeOptions& options = {});

// Ops that differ between training and inference.

struct BatchNormOptions {
  double epsilon = 1e-5;
  double momentum = 0.1;  // running = (1 - momentum) * running + momentum * batch
};

// In training this normalises by the batch's statistics, and updates `mean` and `variance`, which are state.
Tensor batch_norm(Tensor x, Tensor gain, Tensor shift, Tensor mean, Tensor variance,
                  const BatchNormOptions& options = {});
// In training this zeroes a share `rate` of x, and scales the rest up to match.
Tensor dropout(Tensor x, double rate);
Tensor if_training(Tensor in_training, Tensor in_inference);

// The input, I32[3], from which dropout draws: seed, step, and the index of the batch's first sample.
// `Program` fills it in.
inline constexpr const char* random_key_input = "random_key";

// Images and classes. Classes lie along the last axis.

// Bytes to floats: x * scale + offset, with one pair for all channels or one for each.
Tensor from_pixels(Tensor x, const std::vector<double>& scale, const std::vector<double>& offset);
Tensor softmax(Tensor logits);
// `labels` holds class indices, and has a last axis of 1, as the result does. A label that is no class, such as -1
// or NaN, costs nothing.
Tensor softmax_cross_entropy(Tensor logits, Tensor labels);
// The first of the largest classes, with a last axis of 1.
Tensor arg_max(Tensor x);
// For each element, how many of x come before it when x is sorted largest first. It takes quadratic time.
Tensor descending_rank(Tensor x);

}  // namespace tercel
