#pragma once

#include "core/cuda/kernels/windows.h"

// Depthwise convolution. Packs lie along the channels, whose weights are a filter apart.

namespace tercel::cuda {

// The convolution, or with `backward` its input's gradient.
template <int width>
struct DepthwiseBody {
  using Value = Pack<width>;

  int count;
  bool backward;
  Convolution conv;

  TERCEL_PORTABLE void operator()(int i) const {
    const Window& window = conv.window;
    const int at = i * width, channel = at % window.in_channels, taps = window.taps();
    Value total{};
    const auto add = [&](int pixel, int tap) {
      const Value weights = Value::generate([&](int k) { return conv.b[(channel + k) * taps + tap]; });
      total = total + Value::load(conv.a + pixel * window.in_channels + channel) * weights;
    };
    if (backward) {
      for_each_reader(window, at / window.in_channels, add);
    } else {
      for_each_source(window, at / window.in_channels, add);
    }
    total.store(conv.result + at);
  }
};

// A group is a tap, its columns are the packs of channels, and the rows are output pixels.
template <int width>
struct DepthwiseWeightGradBody {
  using Total = Pack<width>;

  Convolution conv;

  TERCEL_PORTABLE auto column(int tap, int column) const {
    return [this, tap, channel = column * width](int pixel) {
      const int source = conv.window.source(pixel, tap), channels = conv.window.in_channels;
      if (source < 0) return Total{};
      return Total::load(conv.a + source * channels + channel) * Total::load(conv.b + pixel * channels + channel);
    };
  }
  TERCEL_PORTABLE void finish(int tap, int column, const Total& total) const {
    for (int k = 0; k < width; ++k) conv.result[(column * width + k) * conv.window.taps() + tap] = total[k];
  }
};

}  // namespace tercel::cuda
