#include "core/ops/levels.h"

#include "core/ops/families.h"

namespace tercel {
namespace {

// What one of the two ops rounds, and its bounds.
struct Rounding {
  explicit Rounding(Tensor y)
      : of_weights(y.is("weight_levels")),
        value(of_weights ? y.input(0) * (1 / weight_level) : y.input(0)),
        low(of_weights ? y.graph().constant(-127) : -y.input(1)),
        high(of_weights ? y.graph().constant(127) : 255 - y.input(1)) {}

  bool of_weights;
  Tensor value, low, high;
};

Tensor lower_levels(Tensor y, Mode /*mode*/) {
  const Rounding rounding(y);
  return minimum(maximum(round(rounding.value), rounding.low), rounding.high);
}

Tensor levels_gradient(Tensor y, Tensor dy, int index) {
  if (index > 0) return {};
  const Rounding rounding(y);
  // The lower bound is often a ReLU's, and a weight that has reached a bound must be able to leave it.
  if (rounding.of_weights) return dy * (1 / weight_level);
  return gate(dy, minimum(rounding.value - rounding.low, rounding.high - rounding.value));
}

Type byte_levels_type(const Attributes& /*attributes*/, const Inputs& inputs) {
  expect_shape(inputs[1], {channels_of(inputs[0])}, "the zero points");
  return inputs[0].type();
}

}  // namespace

std::vector<Op> level_ops() {
  return {{.name = "byte_levels",
           .inputs = floats(2),
           .infer = byte_levels_type,
           .gradient = levels_gradient,
           .lower = lower_levels},
          {.name = "weight_levels",
           .inputs = floats(1),
           .infer = same_as_first,
           .gradient = levels_gradient,
           .lower = lower_levels}};
}

Tensor byte_levels(Tensor x, Tensor zero) { return make("byte_levels", {x, zero}); }
Tensor weight_levels(Tensor weight) { return make("weight_levels", {weight}); }

bool is_int8(const Graph& graph) {
  return std::ranges::any_of(graph.tensors(), [](Tensor tensor) { return tensor.is("weight_levels"); });
}

int gathered_run(const Window& window) {
  if (window.is_depthwise() || window.taps() == 1 || window.group_inputs() % 8 == 0) return 0;
  const bool by_line = window.groups == 1 && window.width.dilation == 1;
  return window.group_inputs() * (by_line ? window.width.size : 1);
}

// A depthwise kernel sums all taps in 16 bits that may wrap. Any other takes sixteen weights at a time, and sums the
// even pairs and the odd pairs in 16 bits that may not: 255 * 128 fits, so those of one sign may come to 128.
float sum_load(std::span<const float> filter, const Window& window) {
  float most = 0;
  if (window.is_depthwise()) {
    for (const float weight : filter) most += std::abs(weight);
    return most / 257;
  }
  std::vector<float> padded;
  if (const size_t run = gathered_run(window)) {
    for (size_t k = 0; k < filter.size(); ++k) {
      if (k % run == 0) padded.resize((padded.size() + 3) / 4 * 4);
      padded.push_back(filter[k]);
    }
    filter = padded;
  }
  // Taps are joined from whichever is first in the image, so if each is an odd number of eights, any may start a step.
  const size_t stride = window.taps() > 1 && window.group_inputs() % 16 == 8 ? 8 : 16;
  for (size_t first = 0; first < filter.size(); first += stride) {
    float sums[2][2] = {};
    for (size_t k = 0; k < std::min<size_t>(16, filter.size() - first); ++k) {
      sums[k / 2 % 2][0] += std::max(filter[first + k], 0.0F);
      sums[k / 2 % 2][1] += std::max(-filter[first + k], 0.0F);
    }
    most = std::max({most, sums[0][0], sums[0][1], sums[1][0], sums[1][1]});
  }
  return most / 128;
}

}  // namespace tercel
