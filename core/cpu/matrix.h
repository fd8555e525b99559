#pragma once

#include <array>

#include "core/cpu/lowering.h"

// What the ways to compute a convolution share.

namespace tercel::cpu {

// A convolution as a matrix product for each group. A depthwise one has kernels of its own, and counts as one group.
struct Matrix {
  explicit Matrix(Tensor conv);

  int groups() const { return window.is_depthwise() ? 1 : window.groups; }
  int inputs() const { return backward ? window.group_outputs() : window.group_inputs(); }
  int channels() const { return (backward ? window.in_channels : window.out_channels) / groups(); }

  int depth() const { return window.taps() * inputs(); }

  // The kernels that its weights are packed for, and of those the one that multiplies.
  const Kernels& kernels(const Lowering& lowering) const {
    return is_paired(lowering.kernels) ? lowering.kernels : lowering.kernels_for(channels());
  }
  bool is_paired(const Kernels& kernels) const { return inputs() % 2 == 0 && channels() <= kernels.most_paired; }
  auto multiply(const Kernels& kernels) const { return is_paired(kernels) ? kernels.multiply_pairs : kernels.multiply; }
  // So few channels that a panel would be mostly padding.
  bool is_narrow(const Lowering& lowering) const {
    return !backward && channels() <= 4 && inputs() >= 4 * kernels(lowering).lanes;
  }
  // The channels whose weights stay in cache while every patch of a block passes over them.
  int slab_width(int panel_width) const;

  std::string kernel_name(Tensor op) const { return (window.is_depthwise() ? "depthwise_" : "") + op.op().name; }

  // Weights are stored as [output][tap][input]; a panel is [tap][what is summed over][`width` of what is written].
  void pack_panel(const float* weights, int first, const Kernels& kernels, float* panel) const;

  Window window;  // where it mixes no pixels, each pixel is a sample
  bool backward;

 private:
  void copy_panel(const float* weights, int first, int width, float* panel) const;
};

// Adds a step that lays the weights of `conv` out as panels, [group][panel][depth][panel_width].
Place pack_weights(const Lowering& lowering, Tensor conv);

// Has a kernel fetch what it will read next: weights that are read once a run come from beyond the core's own cache.
class Upcoming {
 public:
  Upcoming() = default;
  Upcoming(const Upcoming&) = delete;
  Upcoming& operator=(const Upcoming&) = delete;

  // Up to three times.
  void add(const float* first, int64_t count) {
    *ahead_.end++ = {reinterpret_cast<const char*>(first), reinterpret_cast<const char*>(first + count)};
  }
  Lookahead* ahead() { return &ahead_; }

 private:
  std::array<Lookahead::Span, 3> spans_;
  Lookahead ahead_{spans_.data(), spans_.data()};
};

// What the step for a ConvPattern reads and writes, but for its weights.
struct ConvPlaces {
  // A step that takes in earlier ops too names the `input` that it reads in place of the convolution's.
  ConvPlaces(Step& step, const ConvPattern& match, Tensor input = {});

  Slices slices(int64_t count, int64_t least) const { return {count, {x, residual, y}, least}; }
  // With the output, bias and residual of `channels` channels from `channel` on, at the pixel whose offset is given.
  Product ending(Worker worker, int64_t pixel, int64_t channel, int channels) const;

  Place x, bias, residual, y;
  Activation activation;
};

// A weight gradient that each worker sums over its own samples, and a later step adds up in order.
class PartialGradients {
 public:
  PartialGradients(Lowering& lowering, Step& step, int workers);

  // Zero at the worker's first call.
  float* of(Worker worker) const;

 private:
  int64_t size_;
  Place result_;
  PerWorker others_;
};

}  // namespace tercel::cpu
