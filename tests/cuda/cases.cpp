#include "tests/cuda/cases.h"

#include "core/ops/ops.h"

namespace tercel::cuda {
namespace {

// Whole packs of channels, up to several slabs, over several tiles.
Tensor tiled_stem(Sketch& s) {
  const int64_t size = s.random.integer(1, 7), channels = 4 * s.random.integer(1, 10);
  const Shape shape{s.random.integer(1, 3), s.random.integer(9, 60), s.random.integer(9, 60), s.random.integer(1, 4)};
  std::vector<double> scales(shape[3]);
  for (double& scale : scales) scale = s.random.uniform(0.002F, 0.004F);
  const Tensor x = s.random.chance(0.7F) ? from_pixels(s.bytes(shape), scales, {-0.4}) : s.input(shape);
  const auto any = [&](int low, int high) { return static_cast<int>(s.random.integer(low, high)); };
  Tensor y = conv(x, s.parameter({channels, size, size, shape[3]}), {.stride = {any(1, 2), any(1, 2)}, .same = true});
  if (s.random.chance(0.8F)) y = y + s.parameter({channels});
  return max_pool(y, {any(2, 3), any(2, 3)}, {.stride = {any(1, 3), any(1, 3)}, .pad = any(0, 1)});
}

Tensor resnet_stem(Sketch& s) {
  const Shape shape{2, s.random.integer(9, 70), s.random.integer(9, 50), s.random.chance(0.5F) ? 1 : 3};
  const Tensor x = from_pixels(s.bytes(shape), {1 / 255.0}, {-0.4});
  const Tensor y = conv(x, s.parameter({32, 5, 5, shape[3]}), {.stride = 2, .same = true});
  return max_pool(y + s.parameter({32}), 3, {.stride = 2});
}

// Enough rows that sums are cut into slices, through kernels of width 4 and cuDNN's tensor cores. No ReLU: among so
// many values, one would lie within rounding of zero.
Tensor wide_block(Sketch& s) {
  const int64_t channels = 4 * s.random.integer(1, 6);
  const auto normalised = [&](Tensor x) {
    const Tensor gain = s.parameter({channels}, 0.5, 1.5), shift = s.parameter({channels});
    const Tensor mean = s.state({channels}, -1, 1);
    return batch_norm(x, gain, shift, mean, s.state({channels}, 0.5, 2));
  };
  const auto convolved = [&](Tensor x, int64_t size) {
    const Tensor weight = s.parameter({channels, size, size, channels}, -0.2F, 0.2F);
    return conv(x, weight, {.stride = 2, .same = true}) + s.parameter({channels});
  };
  const Tensor x = s.input({3, s.random.integer(16, 24), s.random.integer(16, 24), channels});
  const Tensor main = convolved(normalised(x), 3);
  return normalised(main + convolved(x, 1));
}

// Enough rows that a depthwise weight gradient is cut into slices, and filters that are longer than a thread's share.
Tensor wide_depthwise(Sketch& s) {
  const int64_t channels = 4 * s.random.integer(1, 10), size = s.random.integer(2, 7);
  const Tensor x = s.input({2, s.random.integer(16, 24), s.random.integer(16, 24), channels});
  return conv(x, s.parameter({channels, 3, size, 1}), {.same = true, .groups = static_cast<int>(channels)});
}

// Every way in which the taps of neighbouring results can meet.
Tensor spaced_depthwise(Sketch& s) {
  const Tensor x = s.input({1, 2, s.random.integer(20, 27), 4});
  Tensor total;
  for (const int size : {2, 3, 5, 7}) {
    for (const int stride : {1, 2, 3, 4}) {
      for (const int dilation : {1, 2, 3}) {
        const Tensor y = conv(x, s.parameter({4, 1, size, 1}),
                              {.stride = {1, stride}, .same = true, .dilation = {1, dilation}, .groups = 4});
        const Tensor part = sum(y * y);
        total = total ? total + part : part;
      }
    }
  }
  return total;
}

// A 1x1 convolution with enough work that the algorithms of both libraries are timed.
Tensor wide_pointwise(Sketch& s) {
  const int64_t inputs = s.random.integer(30, 40);
  return conv(s.input({2, 24, 25, inputs}), s.parameter({s.random.integer(30, 40), 1, 1, inputs}));
}

// SAME pads these even sides by nothing before and one after.
Tensor unevenly_padded(Sketch& s) {
  const int64_t channels = s.random.integer(3, 4);
  const Tensor x = s.input({2, 2 * s.size(3), 2 * s.size(3), channels});
  return conv(x, s.parameter({5, 3, 3, channels}), {.stride = 2, .same = true});
}

Tensor narrow_head(Sketch& s) {
  const int64_t channels = s.random.chance(0.5F) ? 48 : 45;
  const Tensor x = s.input({s.size(3), 3, 4 + s.size(2), channels});
  return conv(x, s.parameter({s.random.integer(1, 4), 3, 4, channels}), {.stride = {1, 2}});
}

// Every operand is a view that starts between packs.
Tensor odd_views(Sketch& s) {
  const auto view = [&](const Shape& shape) {
    const int64_t size = element_count(shape);
    return reshape(slice(s.input({size + 1}), 0, 1, size + 1), shape);
  };
  const Tensor x = view({2, 9, 9, 4});
  const Tensor y = conv(x, view({8, 3, 3, 4}));
  const Tensor pooled = flatten(max_pool(y + view({8}), 3, {.stride = 2}));
  return conv(pooled, view({8, pooled.dim(1)}));
}

}  // namespace

const std::vector<OpCase>& gpu_op_cases() {
  static const std::vector<OpCase> cases = [] {
    std::vector<OpCase> all = op_cases();
    all.insert(all.end(), {{"tiled_stem", tiled_stem},
                           {"resnet_stem", resnet_stem},
                           {"wide_block", wide_block},
                           {"wide_depthwise", wide_depthwise},
                           {"spaced_depthwise", spaced_depthwise},
                           {"wide_pointwise", wide_pointwise},
                           {"unevenly_padded", unevenly_padded},
                           {"narrow_head", narrow_head},
                           {"odd_views", odd_views}});
    return all;
  }();
  return cases;
}

const OpCase& gpu_op_case(std::string_view name) { return *std::ranges::find(gpu_op_cases(), name, &OpCase::name); }

Trial::Trial(const OpCase& op_case, uint64_t seed)
    : options{.mode = seed % 2 == 0 ? Mode::training : Mode::inference, .tf32 = false, .fuse = seed % 12 < 10},
      sketch(sketch_case(op_case, seed, 3, seed % 4 != 3)) {}

}  // namespace tercel::cuda
