#include "core/ops/window.h"

#include "core/ops/families.h"

namespace tercel {
namespace {

// Keeps every product of two settings far inside an int.
constexpr int64_t max_setting = 1 << 14;

size_t spatial_axes(const Shape& input) {
  if (input.size() < 2 || input.size() > 5) {
    throw InputError("expected [batch, up to three spatial axes, channels], not {}", to_string(input));
  }
  return input.size() - 2;
}

WindowAxis slide_axis(const Attributes& attributes, const Shape& input, size_t axis) {
  const auto setting = [&](const char* key, int64_t least) {
    const std::vector<int64_t>& values = attributes.integers(key);
    if (values.size() != spatial_axes(input)) throw InputError("{} needs {} values", key, spatial_axes(input));
    if (values[axis] < least || values[axis] > max_setting) {
      throw InputError("{} must be from {} to {}, not {}", key, least, max_setting, values[axis]);
    }
    return static_cast<int>(values[axis]);
  };
  const int64_t in = input[axis + 1];
  WindowAxis window{.in = static_cast<int>(in),
                    .size = setting("size", 1),
                    .stride = setting("stride", 1),
                    .dilation = setting("dilation", 1)};
  const int64_t reach = (window.size - 1) * window.dilation + 1;
  if (attributes.integer("same")) {
    window.out = static_cast<int>((in + window.stride - 1) / window.stride);
    window.pad = static_cast<int>(std::max<int64_t>(int64_t{window.out - 1} * window.stride + reach - in, 0) / 2);
    return window;
  }
  window.pad = setting("pad", 0);
  const int64_t padded = in + window.pad + setting("pad_after", 0);
  if (padded < reach)
    throw InputError("a window of {} does not fit in an axis of {}; the input is too small", reach, padded);
  window.out = static_cast<int>((padded - reach) / window.stride + 1);
  return window;
}

}  // namespace

Attributes window_attributes(const Shape& input, const std::vector<int64_t>& size, const WindowOptions& options) {
  const auto each = [&](const std::vector<int64_t>& values) {
    return values.size() == 1 ? std::vector(std::max<size_t>(input.size(), 2) - 2, values[0]) : values;
  };
  return Attributes()
      .set("size", each(size))
      .set("stride", each(options.stride.values))
      .set("dilation", each(options.dilation.values))
      .set("pad", each(options.pad.values))
      .set("pad_after", each((options.pad_after.values.empty() ? options.pad : options.pad_after).values))
      .set_integer("same", options.same)
      .set_integer("groups", options.groups);
}

Window slide_window(const Attributes& attributes, const Shape& input, int64_t out_channels) {
  const size_t axes = spatial_axes(input);
  const int64_t groups = attributes.integer("groups");
  if (groups < 1 || input.back() % groups != 0 || out_channels % groups != 0) {
    throw InputError("{} groups do not divide {} input and {} output channels", groups, input.back(), out_channels);
  }
  Window window{.batch = static_cast<int>(input[0]),
                .in_channels = static_cast<int>(input.back()),
                .out_channels = static_cast<int>(out_channels),
                .groups = static_cast<int>(groups)};
  if (axes >= 1) window.width = slide_axis(attributes, input, axes - 1);
  if (axes >= 2) window.height = slide_axis(attributes, input, axes - 2);
  if (axes >= 3) window.depth = slide_axis(attributes, input, axes - 3);
  return window;
}

Shape output_shape(const Window& window, const Shape& input) {
  Shape shape{input[0], window.depth.out, window.height.out, window.width.out, window.out_channels};
  shape.erase(shape.begin() + 1, shape.end() - 1 - static_cast<int>(spatial_axes(input)));
  return shape;
}

Window window_of(Tensor tensor) {
  const Attributes& attributes = tensor.attributes();
  // An op that gives the gradient by the input reads the gradient by the output first.
  if (attributes.has("shape")) return slide_window(attributes, tensor.shape(), tensor.input(0).dim(-1));
  const int64_t out_channels = tensor.is("conv_weight_grad") ? tensor.dim(0) : tensor.dim(-1);
  return slide_window(attributes, tensor.input(0).shape(), out_channels);
}

}  // namespace tercel
