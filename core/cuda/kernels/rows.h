#pragma once

#include "core/cuda/kernels/body.h"

// Passes over [rows, channels]: sums, and batch normalisation in training.

namespace tercel::cuda {

// Sums [groups, rows, channels] over its rows.
template <int width>
struct SumBody {
  using Total = Pack<width>;

  int rows, channels;
  const float* x;
  float* y;

  TERCEL_PORTABLE auto column(int group, int column) const {
    return [from = x + group * rows * channels + column * width, stride = channels](int row) {
      return Total::load(from + row * stride);
    };
  }
  TERCEL_PORTABLE void finish(int group, int column, const Total& total) const {
    total.store(y + group * channels + column * width);
  }
};

// A tensor, if any, and a bias to add to it, if any.
struct Biased {
  const float *x, *bias;

  template <int width>
  TERCEL_PORTABLE Pack<width> load(int row_start, int channel) const {
    const auto value = Pack<width>::load(x + row_start + channel);
    return bias ? value + Pack<width>::load(bias + channel) : value;
  }
};

// The moments of the sum of one or two branches. It can also store that sum, which saves the convolutions before it a
// pass of their own.
template <int width>
struct MomentsBody {
  using Value = Pack<width>;
  using Total = PackPair<width>;

  int rows, channels;
  Biased first, second;
  float *sum, *moments;

  TERCEL_PORTABLE Value value(int row, int channel) const {
    const Value value = first.load<width>(row * channels, channel);
    return second.x ? value + second.load<width>(row * channels, channel) : value;
  }
  // Sums are taken about the first row, which is near the mean, so that the variance does not cancel away.
  TERCEL_PORTABLE auto column(int /*group*/, int column) const {
    return [this, channel = column * width, pivot = value(0, column * width)](int row) {
      const Value found = value(row, channel);
      if (sum) found.store(sum + row * channels + channel);
      return Total{found - pivot, (found - pivot) * (found - pivot)};
    };
  }
  TERCEL_PORTABLE void finish(int /*group*/, int column, const Total& total) const {
    const float share = 1 / static_cast<float>(rows);
    const Value offset = total.first * share;
    const Value variance = total.second * share - offset * offset;
    (value(0, column * width) + offset).store(moments + column * width);
    Value::generate([&](int i) {
      return variance[i] < 0 ? 0 : variance[i];
    }).store(moments + channels + column * width);
  }
};

// What the three normalisation kernels read. Without an activation, the two that go back need no `shift`.
struct Normalisation {
  int rows, channels;
  float epsilon;
  Activation activation;
  const float *x, *dy, *moments, *gain, *shift;
};

TERCEL_PORTABLE float inverse_root(float x) {
#ifdef __CUDA_ARCH__
  return rsqrtf(x);
#else
  return 1 / std::sqrt(x);
#endif
}

// One pack of its channels.
template <int width>
struct Normaliser {
  using Value = Pack<width>;

  TERCEL_PORTABLE Normaliser(const Normalisation& n, int channel)
      : n(n),
        mean(Value::load(n.moments + channel)),
        inverse(Value::generate([&, variance = Value::load(n.moments + n.channels + channel)](int i) {
          return inverse_root(variance[i] + n.epsilon);
        })),
        scale(n.gain ? Value::load(n.gain + channel) * inverse : inverse),
        shift(n.shift ? Value::load(n.shift + channel) : Value{}) {}

  TERCEL_PORTABLE Value centred(int at) const { return Value::load(n.x + at) - mean; }
  // Fused by name, so that going back finds a ReLU open exactly where going forward did.
  TERCEL_PORTABLE float z(const Value& centred, int i) const { return fmaf(centred[i], scale[i], shift[i]); }
  TERCEL_PORTABLE Value gradient_by_z(const Value& centred, int at) const {
    return Value::generate(
        [&, dy = Value::load(n.dy + at)](int i) { return activate_grad(n.activation, dy[i], z(centred, i)); });
  }

  const Normalisation& n;
  Value mean, inverse, scale, shift;
};

template <int width>
struct NormaliseBody {
  int count;
  Normalisation n;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const {
    const Normaliser<width> channel(n, i * width % n.channels);
    const Pack<width> centred = channel.centred(i * width);
    Pack<width>::generate([&](int k) { return activate(n.activation, channel.z(centred, k)); }).store(y + i * width);
  }
};

template <int width>
struct NormaliseSumsBody {
  using Total = PackPair<width>;

  Normalisation n;
  float* sums;

  TERCEL_PORTABLE auto column(int /*group*/, int column) const {
    return [channel = Normaliser<width>(n, column * width), column](int row) {
      const int at = row * channel.n.channels + column * width;
      const Pack<width> centred = channel.centred(at), gradient = channel.gradient_by_z(centred, at);
      return Total{gradient, gradient * centred};
    };
  }
  TERCEL_PORTABLE void finish(int /*group*/, int column, const Total& total) const {
    total.first.store(sums + column * width);
    (total.second * Normaliser<width>(n, column * width).inverse).store(sums + n.channels + column * width);
  }
};

// `residual`, if any, is the gradient that reaches x by another path.
template <int width>
struct NormaliseGradBody {
  using Value = Pack<width>;

  int count;
  Normalisation n;
  const float *sums, *residual;
  float* dx;

  TERCEL_PORTABLE void operator()(int i) const {
    const int at = i * width, first = at % n.channels;
    const Normaliser<width> channel(n, first);
    const Value centred = channel.centred(at);
    const Value through_moments =
        Value::load(sums + first) + Value::load(sums + n.channels + first) * channel.inverse * centred;
    const Value result =
        channel.scale * (channel.gradient_by_z(centred, at) - through_moments * (1 / static_cast<float>(n.rows)));
    (residual ? result + Value::load(residual + at) : result).store(dx + at);
  }
};

}  // namespace tercel::cuda
