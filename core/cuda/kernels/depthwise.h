#pragma once

#include "core/cuda/kernels/windows.h"

// Depthwise convolution. Packs lie along the channels.

namespace tercel::cuda {

// From [rows, columns] to [columns, rows].
struct TransposeBody {
  int count, rows, columns;
  const float* x;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const { y[i] = x[i % rows * columns + i / rows]; }
};

// The convolution, or with `backward` its input's gradient. Its weights are [taps, channels].
template <int width>
struct DepthwiseBody {
  using Value = Pack<width>;

  int count;
  bool backward;
  Convolution conv;

  TERCEL_PORTABLE void operator()(int i) const {
    const int channels = conv.window.in_channels, at = i * width, channel = at % channels;
    Value total{};
    const auto add = [&](int pixel, int tap) {
      total = total + Value::load(conv.a + pixel * channels + channel) * Value::load(conv.b + tap * channels + channel);
    };
    if (backward) {
      for_each_reader(conv.window, at / channels, add);
    } else {
      for_each_source(conv.window, at / channels, add);
    }
    total.store(conv.result + at);
  }
};

// Up to three neighbours in one line of a filter. Their sums share a load of the gradient, and the divisions that find
// its pixel.
struct TapRun {
  static constexpr int most = 3;

  static TERCEL_PORTABLE int per_line(const Window& window) { return divide_up(window.width.size, most); }
  static TERCEL_PORTABLE int count(const Window& window) {
    return window.depth.size * window.height.size * per_line(window);
  }

  TERCEL_PORTABLE TapRun(const Window& window, int index)
      : z(index / per_line(window) / window.height.size),
        y(index / per_line(window) % window.height.size),
        x(index % per_line(window) * most),
        length(least(window.width.size - x, most)) {}

  int z, y, x, length;
};

// A group is a TapRun, its columns are the packs of channels, and the rows are output pixels.
template <int width>
struct DepthwiseWeightGradBody {
  using Value = Pack<width>;

  struct Total {
    Value taps[TapRun::most];

    TERCEL_PORTABLE Total operator+(const Total& b) const {
      return {{taps[0] + b.taps[0], taps[1] + b.taps[1], taps[2] + b.taps[2]}};
    }
  };

  Convolution conv;

  TERCEL_PORTABLE auto column(int group, int column) const {
    return [this, run = TapRun(conv.window, group), channel = column * width](int pixel) {
      const Window& window = conv.window;
      const Position out = output_position(window, pixel);
      const int z = window.depth.source(out.z, run.z), y = window.height.source(out.y, run.y);
      Total terms{};
      if (!window.depth.holds(z) || !window.height.holds(y)) return terms;
      const Value gradient = Value::load(conv.b + pixel * window.in_channels + channel);
      const int line = ((out.sample * window.depth.in + z) * window.height.in + y) * window.width.in;
      TERCEL_UNROLL_BY(TapRun::most)
      for (int k = 0; k < TapRun::most; ++k) {
        const int x = window.width.source(out.x, run.x + k);
        if (k < run.length && window.width.holds(x))
          terms.taps[k] = Value::load(conv.a + (line + x) * window.in_channels + channel) * gradient;
      }
      return terms;
    };
  }
  TERCEL_PORTABLE void finish(int group, int column, const Total& total) const {
    const Window& window = conv.window;
    const TapRun run(window, group);
    float* first = conv.result + (run.z * window.height.size + run.y) * window.width.size + run.x;
    TERCEL_UNROLL_BY(TapRun::most)
    for (int k = 0; k < TapRun::most; ++k) {
      if (k >= run.length) break;
      for (int i = 0; i < width; ++i) first[(column * width + i) * window.taps() + k] = total.taps[k][i];
    }
  }
};

}  // namespace tercel::cuda
