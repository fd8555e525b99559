// Convolutions and pools.

#include <utility>

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

// An operator's input, and how its window slides.
struct Sliding {
  Sliding(Node& node, const Shape& default_size)
      : rank(node.rank(0)),
        x(node.input(0).arranged(channels_last(rank))),
        automatic(node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
    if (rank < 3 || rank > 5) throw InputError("it takes one to three spatial axes");
    if (std::ssize(default_size) != axes()) throw InputError("its weights do not have the axes of its input");
    size = node.integers("kernel_shape", default_size);
    const Shape pads = node.integers("pads", Shape(2 * size.size(), 0));
    options = {.stride = node.integers("strides", Shape(axes(), 1)),
               .pad = Shape(pads.begin(), pads.begin() + axes()),
               .pad_after = Shape(pads.begin() + axes(), pads.end()),
               .dilation = node.integers("dilations", Shape(axes(), 1))};
    if (std::ranges::min(options.stride.values) < 1) throw InputError("strides must be at least 1");
  }

  int axes() const { return rank - 2; }
  bool is_same() const { return automatic == "SAME_UPPER" || automatic == "SAME_LOWER"; }
  int64_t in(int axis) const { return x.dim(axis + 1); }
  int64_t stride(int axis) const { return options.stride.values[axis]; }
  int64_t reach(int axis) const { return (size[axis] - 1) * options.dilation.values[axis] + 1; }
  int64_t& before(int axis) { return options.pad.values[axis]; }
  int64_t& after(int axis) { return options.pad_after.values[axis]; }

  void share_padding(int axis, int64_t total, bool more_after) {
    before(axis) = more_after ? total / 2 : total - total / 2;
    after(axis) = total - before(axis);
  }
  void pad_automatically() {
    for (int axis = 0; axis < axes() && is_same(); ++axis) {
      const int64_t last_start = (in(axis)-1) / stride(axis) * stride(axis);
      share_padding(axis, std::max<int64_t>(last_start + reach(axis) - in(axis), 0), automatic == "SAME_UPPER");
    }
  }
  void give(Node& node, Tensor y) const { node.give({y, channels_last(rank)}); }

  int rank;
  Tensor x;
  std::string automatic;
  Shape size;
  WindowOptions options;
};

Sliding convolution_window(Node& node) {
  const Shape weight = node.shape(1);
  Sliding window(node, {weight.begin() + std::min<int64_t>(std::ssize(weight), 2), weight.end()});
  window.options.groups = static_cast<int>(node.integers("group", {1})[0]);
  return window;
}

void convolution(Node& node) {
  Sliding window = convolution_window(node);
  window.pad_automatically();
  // TensorFlow's exporters pad with an operator of its own.
  for (; window.x.is("pad"); window.x = window.x.input(0)) {
    const Attributes& padding = window.x.attributes();
    const auto axis = static_cast<int>(padding.integer("axis")) - 1;
    if (axis < 0 || axis >= window.axes()) break;
    window.before(axis) += padding.integer("before");
    window.after(axis) += padding.integer("after");
  }
  const Tensor y = conv(window.x, node.weight(1, channels_last(window.rank)), window.options);
  window.give(node, node.has(2) ? y + node.weight(2, {0}) : y);
}

void transposed_convolution(Node& node) {
  Sliding window = convolution_window(node);
  const Shape extra = node.integers("output_padding", Shape(window.axes(), 0));
  const Shape wanted = node.integers("output_shape", Shape(window.axes(), 0));
  Shape shape{window.x.dim(0)};
  for (int axis = 0; axis < window.axes(); ++axis) {
    const int64_t full = (window.in(axis)-1) * window.stride(axis) + window.reach(axis) + extra[axis];
    const int64_t out = wanted[axis] > 0 ? wanted[axis] : window.is_same() ? window.in(axis)*window.stride(axis) : 0;
    if (out > 0) window.share_padding(axis, std::max<int64_t>(full - out, 0), window.automatic == "SAME_UPPER");
    shape.push_back(out > 0 ? out : full - window.before(axis) - window.after(axis));
  }
  shape.push_back(node.shape(1)[1] * window.options.groups);
  const Tensor y = transposed_conv(window.x, node.weight(1, channels_last(window.rank)), shape, window.options);
  window.give(node, node.has(2) ? y + node.weight(2, {0}) : y);
}

Tensor maximum_in(const Sliding& window) {
  if (element_count(window.size) <= most_pool_taps) return max_pool(window.x, window.size, window.options);
  Tensor x = window.x;
  for (int axis = 0; axis < window.axes(); ++axis) {
    const auto only = [&](const PerAxis& all, int64_t others) {
      Shape values(window.axes(), others);
      values[axis] = all.values[axis];
      return values;
    };
    const WindowOptions& all = window.options;
    x = max_pool(x, only(window.size, 1),
                 {.stride = only(all.stride, 1), .pad = only(all.pad, 0), .pad_after = only(all.pad_after, 0)});
  }
  return x;
}

void pool(Node& node) {
  Sliding window(node, Shape(std::max(node.rank(0) - 2, 0), 1));
  if (std::ranges::max(window.options.dilation.values) > 1) throw InputError("dilations are not supported");
  check_shape(window.size);
  window.pad_automatically();
  const bool counts_padding = node.integer("count_include_pad", 0), rounds_up = node.integer("ceil_mode", 0);
  for (int axis = 0; axis < window.axes(); ++axis) {
    // Zeros count like any other value, and then what ceil_mode adds is the only padding left, which never counts.
    if (counts_padding && rounds_up)
      window.x = pad(window.x, axis + 1, std::exchange(window.before(axis), 0), std::exchange(window.after(axis), 0));
    const int64_t start = window.before(axis) + window.in(axis), room = start + window.after(axis) - window.reach(axis);
    const int64_t short_by = (window.stride(axis) - room % window.stride(axis)) % window.stride(axis);
    // A window that would start in the padding is left out.
    if (rounds_up && room + short_by < start) window.after(axis) += short_by;
  }
  node.ignore("storage_order");
  window.give(node, node.type() == "MaxPool"
                        ? maximum_in(window)
                        : average_pool(window.x, window.size, window.options, counts_padding && !rounds_up));
}

}  // namespace

Converters window_converters() {
  return {{"Conv", convolution}, {"ConvTranspose", transposed_convolution}, {"MaxPool", pool}, {"AveragePool", pool}};
}

}  // namespace tercel::onnx
