#pragma once

#include <vector>

#include "core/base/portable.h"
#include "core/graph/tensor.h"

namespace tercel {

struct WindowOptions;

// How a window slides along one spatial axis.
struct WindowAxis {
  int in = 1;
  int out = 1;
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int pad = 0;  // before; the padding after follows from `out`

  // Outside [0, in) lies padding.
  TERCEL_PORTABLE int source(int output, int tap) const { return output * stride + tap * dilation - pad; }
  TERCEL_PORTABLE bool holds(int position) const { return position >= 0 && position < in; }
  // The output whose tap reads `position`, or -1.
  TERCEL_PORTABLE int reader(int position, int tap) const {
    const int start = position + pad - tap * dilation;
    return start >= 0 && start % stride == 0 && start / stride < out ? start / stride : -1;
  }
  bool operator==(const WindowAxis&) const = default;
};

// The geometry of a convolution or a pool, always in three spatial axes: those that a tensor lacks have size 1.
struct Window {
  int batch = 1;
  int in_channels = 1;
  int out_channels = 1;
  int groups = 1;
  WindowAxis depth, height, width;

  TERCEL_PORTABLE int taps() const { return depth.size * height.size * width.size; }
  TERCEL_PORTABLE int in_pixels() const { return depth.in * height.in * width.in; }
  TERCEL_PORTABLE int out_pixels() const { return depth.out * height.out * width.out; }
  TERCEL_PORTABLE int group_inputs() const { return in_channels / groups; }
  TERCEL_PORTABLE int group_outputs() const { return out_channels / groups; }
  bool is_depthwise() const { return groups > 1 && in_channels == groups && out_channels == groups; }
  int64_t multiply_adds() const { return int64_t{batch} * out_pixels() * out_channels * taps() * group_inputs(); }

  // The input pixel that `tap` of an output pixel reads, or -1 for padding. Pixels count through the whole batch.
  TERCEL_PORTABLE int source(int pixel, int tap) const {
    const int x = width.source(pixel % width.out, tap % width.size);
    const int y = height.source(pixel / width.out % height.out, tap / width.size % height.size);
    const int z = depth.source(pixel / (width.out * height.out) % depth.out, tap / (width.size * height.size));
    if (!width.holds(x) || !height.holds(y) || !depth.holds(z)) return -1;
    return ((pixel / out_pixels() * depth.in + z) * height.in + y) * width.in + x;
  }
  bool operator==(const Window&) const = default;
};

// Of conv, max_pool, or one of their gradient ops.
Window window_of(Tensor tensor);

// For the shape rules. `size` has one entry for each spatial axis of `input`.
Attributes window_attributes(const Shape& input, const std::vector<int64_t>& size, const WindowOptions& options);
Window slide_window(const Attributes& attributes, const Shape& input, int64_t out_channels);
Shape output_shape(const Window& window, const Shape& input);

}  // namespace tercel
