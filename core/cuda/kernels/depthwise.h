#pragma once

#include "core/cuda/kernels/windows.h"

// Depthwise convolution. Packs lie along the channels. A thread takes a run of results in one line, spaced so that
// their taps fall on the same pixels, and loads those once.

namespace tercel::cuda {

// From [rows, columns] to [columns, rows].
struct TransposeBody {
  int count, rows, columns;
  const float* x;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const { y[i] = x[i % rows * columns + i / rows]; }
};

// How the lines of a convolution's output, or with `backward` of its input, are cut into runs.
struct Runs {
  static constexpr int length = 4;

  // The taps that reach a result: the first, which meets the pixel `source`, and their number.
  struct Reach {
    int tap, source, taps;
  };

  bool backward;
  Window lines;          // the window without its width, so that its pixels are lines
  WindowAxis axis;       // that width
  int results, sources;  // in a line
  int spacing;           // between the results of a run
  int jump;              // between their sources
  int tap_step;          // between the taps that reach a result
  int source_step;       // between their sources
  int per_line;

  TERCEL_PORTABLE int first_result(unsigned run) const {
    return static_cast<int>(spacing == 1 ? run * length : run / spacing * spacing * length + run % spacing);
  }
  TERCEL_PORTABLE Reach reach(int result) const {
    if (!backward) return {0, axis.source(result, 0), axis.size};
    if (axis.stride == 1) return {axis.size - 1, result + axis.pad - (axis.size - 1) * axis.dilation, axis.size};
    for (int tap = axis.size - 1; tap >= 0; --tap) {
      const int start = result + axis.pad - tap * axis.dilation;
      if (start % axis.stride == 0) return {tap, start / axis.stride, tap / -tap_step + 1};
    }
    return {};
  }
};

// The pixels that `taps` neighbouring taps of a run read, where its results are `stride` taps apart. With one tap at a
// time nothing is shared, which suits any geometry.
template <int width, int taps, int stride>
class RunSources {
 public:
  TERCEL_PORTABLE RunSources(const Runs& runs, const float* line, int first) {
    TERCEL_UNROLL_BY(count)
    for (int i = 0; i < count; ++i) {
      const int x = first + i * (taps == 1 ? runs.jump : runs.source_step);
      values_[i] = x >= 0 && x < runs.sources ? Pack<width>::load(line + x * runs.lines.groups) : Pack<width>{};
    }
  }

  TERCEL_PORTABLE const Pack<width>& at(int result, int tap) const { return values_[result * stride + tap]; }

 private:
  static constexpr int count = (Runs::length - 1) * stride + taps;

  Pack<width> values_[count];
};

// The convolution, or its input's gradient. Its weights are [taps, channels].
template <int width, int taps, int stride>
struct DepthwiseBody {
  using Value = Pack<width>;

  int count;
  Runs runs;
  const float *x, *weights;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const {
    const int channels = runs.lines.groups;
    const Position at = position_of(i, 1, runs.per_line, channels / width);
    const int line = at.sample, first = runs.first_result(at.y), channel = at.x * width;
    const Runs::Reach reach = runs.reach(first);
    Value totals[Runs::length] = {};
    const auto add_line = [&](int source_line, int filter_line) {
      const float* from = x + source_line * runs.sources * channels + channel;
      const float* filter = weights + (filter_line * runs.axis.size + reach.tap) * channels + channel;
      TERCEL_UNROLL_BY(1)
      for (int done = 0; done < reach.taps; done += taps) {
        const RunSources<width, taps, stride> sources(runs, from, reach.source + done * runs.source_step);
        TERCEL_UNROLL_BY(taps)
        for (int tap = 0; tap < taps; ++tap) {
          const bool exists = done + tap < reach.taps;
          const Value weight = exists ? Value::load(filter + (done + tap) * runs.tap_step * channels) : Value{};
          TERCEL_UNROLL_BY(Runs::length)
          for (int k = 0; k < Runs::length; ++k) totals[k] = totals[k] + sources.at(k, tap) * weight;
        }
      }
    };
    if (runs.backward) {
      for_each_reader(runs.lines, line, add_line);
    } else {
      for_each_source(runs.lines, line, add_line);
    }
    TERCEL_UNROLL_BY(Runs::length)
    for (int k = 0; k < Runs::length; ++k) {
      const int result = first + k * runs.spacing;
      if (result < runs.results) totals[k].store(y + (line * runs.results + result) * channels + channel);
    }
  }
};

// A group is up to `taps` neighbours in one line of the filter, its columns are the packs of channels, and its rows are
// the runs of the output.
template <int width, int taps, int stride>
struct DepthwiseWeightGradBody {
  using Value = Pack<width>;

  struct Total {
    Value by_tap[taps];

    TERCEL_PORTABLE Total operator+(const Total& b) const {
      Total sum;
      TERCEL_UNROLL_BY(taps)
      for (int tap = 0; tap < taps; ++tap) sum.by_tap[tap] = by_tap[tap] + b.by_tap[tap];
      return sum;
    }
  };

  Runs runs;
  const float *x, *dy;
  float* dw;

  TERCEL_PORTABLE int groups_per_line() const { return divide_up(runs.axis.size, taps); }

  TERCEL_PORTABLE auto column(int group, int column) const {
    const Position tap = position_of(group, 1, runs.lines.height.size, groups_per_line());
    return [this, tap_z = tap.sample, tap_y = tap.y, tap_x = tap.x * taps, channel = column * width](int row) {
      const Window& lines = runs.lines;
      const Position out = position_of(row, lines.depth.out, lines.height.out, runs.per_line);
      const int z = lines.depth.source(out.z, tap_z), y = lines.height.source(out.y, tap_y);
      Total terms{};
      if (!lines.depth.holds(z) || !lines.height.holds(y)) return terms;
      const int channels = lines.groups, first = runs.first_result(out.x);
      const int source_line = (out.sample * lines.depth.in + z) * lines.height.in + y;
      const int line = (out.sample * lines.depth.out + out.z) * lines.height.out + out.y;
      const RunSources<width, taps, stride> sources(runs, x + source_line * runs.sources * channels + channel,
                                                    runs.axis.source(first, tap_x));
      TERCEL_UNROLL_BY(Runs::length)
      for (int k = 0; k < Runs::length; ++k) {
        const int result = first + k * runs.spacing;
        const Value gradient =
            result < runs.results ? Value::load(dy + (line * runs.results + result) * channels + channel) : Value{};
        TERCEL_UNROLL_BY(taps)
        for (int t = 0; t < taps; ++t) terms.by_tap[t] = terms.by_tap[t] + sources.at(k, t) * gradient;
      }
      return terms;
    };
  }
  TERCEL_PORTABLE void finish(int group, int column, const Total& total) const {
    const int first = group % groups_per_line() * taps, filter_size = runs.lines.taps() * runs.axis.size;
    float* to = dw + column * width * filter_size + group / groups_per_line() * runs.axis.size + first;
    TERCEL_UNROLL_BY(taps)
    for (int tap = 0; tap < taps; ++tap) {
      for (int i = 0; i < width && first + tap < runs.axis.size; ++i) to[i * filter_size + tap] = total.by_tap[tap][i];
    }
  }
};

}  // namespace tercel::cuda
