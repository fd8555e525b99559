#pragma once

#include "core/cuda/kernels/body.h"
#include "core/ops/window.h"

// Pools, and direct convolutions: for heads with a few outputs, which fill none of cuDNN's tiles, and for any shape
// that cuDNN declines.

namespace tercel::cuda {

struct Position {
  int sample, z, y, x;
};

// Pixels count through the whole batch. A GPU divides slowly, and more so with signs.
TERCEL_PORTABLE Position position_of(unsigned pixel, unsigned depth, unsigned height, unsigned width) {
  const unsigned line = pixel / width, plane = line / height, sample = depth == 1 ? plane : plane / depth;
  return {static_cast<int>(sample), static_cast<int>(plane - sample * depth), static_cast<int>(line - plane * height),
          static_cast<int>(pixel - line * width)};
}
TERCEL_PORTABLE Position output_position(const Window& window, int pixel) {
  return position_of(pixel, window.depth.out, window.height.out, window.width.out);
}

// As `axis.reader`, with no division for the usual strides.
TERCEL_PORTABLE int reader_of(WindowAxis axis, int position, int tap) {
  const auto with_stride = [&](int stride) {
    axis.stride = stride;
    return axis.reader(position, tap);
  };
  return axis.stride == 1 ? with_stride(1) : axis.stride == 2 ? with_stride(2) : axis.reader(position, tap);
}

// Calls visit(output pixel, tap) for each tap that reads an input pixel. Gradients gather, so they need no atomics.
template <class Visit>
TERCEL_PORTABLE void for_each_reader(const Window& window, int pixel, const Visit& visit) {
  const WindowAxis &depth = window.depth, &height = window.height, &width = window.width;
  const Position in = position_of(pixel, depth.in, height.in, width.in);
  for (int tap_z = 0; tap_z < depth.size; ++tap_z) {
    const int z = reader_of(depth, in.z, tap_z);
    for (int tap_y = 0; z >= 0 && tap_y < height.size; ++tap_y) {
      const int y = reader_of(height, in.y, tap_y);
      for (int tap_x = 0; y >= 0 && tap_x < width.size; ++tap_x) {
        const int x = reader_of(width, in.x, tap_x);
        if (x < 0) continue;
        visit(((in.sample * depth.out + z) * height.out + y) * width.out + x,
              (tap_z * height.size + tap_y) * width.size + tap_x);
      }
    }
  }
}

// Calls visit(input pixel, tap) for each tap of an output pixel that is not in the padding.
template <class Visit>
TERCEL_PORTABLE void for_each_source(const Window& window, int pixel, const Visit& visit) {
  const WindowAxis &depth = window.depth, &height = window.height, &width = window.width;
  const Position out = output_position(window, pixel);
  for (int tap_z = 0; tap_z < depth.size; ++tap_z) {
    const int z = depth.source(out.z, tap_z);
    for (int tap_y = 0; depth.holds(z) && tap_y < height.size; ++tap_y) {
      const int y = height.source(out.y, tap_y);
      for (int tap_x = 0; height.holds(y) && tap_x < width.size; ++tap_x) {
        const int x = width.source(out.x, tap_x);
        if (!width.holds(x)) continue;
        visit(((out.sample * depth.in + z) * height.in + y) * width.in + x,
              (tap_z * height.size + tap_y) * width.size + tap_x);
      }
    }
  }
}

// Copies through a window of one tap, so that it pads with zeros, or crops.
template <int width>
struct ReframeBody {
  int count;
  Window frame;
  const float* x;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const {
    const int channels = frame.in_channels, at = i * width;
    Pack<width> value{};
    for_each_source(frame, at / channels,
                    [&](int source, int /*tap*/) { value = Pack<width>::load(x + source * channels + at % channels); });
    value.store(y + at);
  }
};

// The largest values offered so far, and their taps. Of equal values the first wins.
template <int width>
class Maximum {
 public:
  TERCEL_PORTABLE void offer(const Pack<width>& value, int tap) {
    TERCEL_UNROLL_BY(width)
    for (int i = 0; i < width; ++i) {
      const bool wins = empty_ || value[i] > values_[i];
      values_.lanes[i] = wins ? value[i] : values_[i];
      taps_[i] = wins ? tap : taps_[i];
    }
    empty_ = false;
  }
  TERCEL_PORTABLE void add(const Pack<width>& bias) { values_ = values_ + bias; }
  TERCEL_PORTABLE void store(float* values, uint8_t* taps, int at) const {
    if (values) values_.store(values + at);
    if (taps) Pack<width, uint8_t>::generate([&](int i) { return static_cast<uint8_t>(taps_[i]); }).store(taps + at);
  }

 private:
  Pack<width> values_{};
  int taps_[width] = {};
  bool empty_ = true;
};

template <int width>
struct PoolBody {
  int count;
  Window window;
  const float* x;
  float* values;
  uint8_t* taps;

  TERCEL_PORTABLE void operator()(int i) const {
    const int channels = window.in_channels, at = i * width;
    Maximum<width> maximum;
    for_each_source(window, at / channels, [&](int source, int tap) {
      maximum.offer(Pack<width>::load(x + source * channels + at % channels), tap);
    });
    maximum.store(values, taps, at);
  }
};

template <int width>
struct PoolGradBody {
  int count;
  Window window;
  const float* dy;
  const uint8_t* taps;
  float* dx;

  TERCEL_PORTABLE void operator()(int i) const {
    const int channels = window.in_channels, at = i * width;
    Pack<width> total{};
    for_each_reader(window, at / channels, [&](int pixel, int tap) {
      const int from = pixel * channels + at % channels;
      const auto winners = Pack<width, uint8_t>::load(taps + from);
      const auto gradient = Pack<width>::load(dy + from);
      total = total + Pack<width>::generate([&](int k) { return winners[k] == tap ? gradient[k] : 0; });
    });
    total.store(dx + at);
  }
};

// The operands of a convolution or of one of its gradients, in the op's order. Packs lie along the input channels.
struct Convolution {
  Window window;
  const float *a, *b;
  float* result;

  TERCEL_PORTABLE int filter_size() const { return window.taps() * window.group_inputs(); }

  // What element `k` of the filter of `output` multiplies at an output pixel, where `a` is the input.
  template <int width>
  TERCEL_PORTABLE Pack<width> input(int pixel, int output, int k) const {
    const int inputs = window.group_inputs();
    const int source = window.source(pixel, k / inputs);
    if (source < 0) return {};
    return Pack<width>::load(a + source * window.in_channels + output / window.group_outputs() * inputs + k % inputs);
  }
};

// A group is an element of the result, and its rows are the packs of a filter.
template <int width>
struct ConvBody {
  using Total = Pack<width>;

  Convolution conv;

  TERCEL_PORTABLE auto column(int group, int /*column*/) const {
    return [this, pixel = group / conv.window.out_channels, output = group % conv.window.out_channels](int row) {
      return conv.input<width>(pixel, output, row * width) *
             Total::load(conv.b + output * conv.filter_size() + row * width);
    };
  }
  TERCEL_PORTABLE void finish(int group, int /*column*/, const Total& total) const {
    float sum = 0;
    for (int i = 0; i < width; ++i) sum += total[i];
    conv.result[group] = sum;
  }
};

template <int width>
struct InputGradBody {
  int count;
  Convolution conv;

  TERCEL_PORTABLE void operator()(int i) const {
    const Window& window = conv.window;
    const int at = i * width, channel = at % window.in_channels, inputs = window.group_inputs();
    const int first = channel / inputs * window.group_outputs(), last = first + window.group_outputs();
    const float* weights = conv.b + channel % inputs;
    Pack<width> total{};
    for_each_reader(window, at / window.in_channels, [&](int pixel, int tap) {
      for (int output = first; output < last; ++output) {
        total = total + Pack<width>::load(weights + output * conv.filter_size() + tap * inputs) *
                            conv.a[pixel * window.out_channels + output];
      }
    });
    total.store(conv.result + at);
  }
};

// A group is a filter, its columns are that filter's packs, and the rows are output pixels.
template <int width>
struct WeightGradBody {
  using Total = Pack<width>;

  Convolution conv;

  TERCEL_PORTABLE auto column(int output, int column) const {
    return [this, output, column](int pixel) {
      return conv.input<width>(pixel, output, column * width) * conv.b[pixel * conv.window.out_channels + output];
    };
  }
  TERCEL_PORTABLE void finish(int output, int column, const Total& total) const {
    total.store(conv.result + output * conv.filter_size() + column * width);
  }
};

}  // namespace tercel::cuda
