// Ops that score and order classes and samples.

#include "core/ops/families.h"

namespace tercel {
namespace {

Shape with_channels(Tensor x, int64_t channels) {
  channels_of(x);
  Shape shape = x.shape();
  shape.back() = channels;
  return shape;
}

template <class T>
T log_sum_exp(std::span<const T> logits) {
  const T most = std::ranges::max(logits);
  T total = 0;
  for (const T logit : logits) total += std::exp(logit - most);
  return most + std::log(total);
}

constexpr auto softmax_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  const size_t classes = call.tensor.dim(-1);
  for (size_t i = 0; i < x.size(); ++i) y[i] = std::exp(x[i] - log_sum_exp(x.subspan(i - i % classes, classes)));
};

Type cross_entropy_type(const Attributes& /*attributes*/, const Inputs& inputs) {
  expect_shape(inputs[1], with_channels(inputs[0], 1), "the labels");
  return inputs[1].type();
}

constexpr auto cross_entropy_reference = [](const auto& call) {
  const auto labels = call.in(1);
  const size_t classes = call.inputs[0].shape().back();
  for (size_t row = 0; row < labels.size(); ++row) {
    const auto logits = call.in(0).subspan(row * classes, classes);
    for (size_t k = 0; k < classes; ++k) {
      if (labels[row] == static_cast<double>(k)) call.out()[row] = log_sum_exp(logits) - logits[k];
    }
  }
};

Tensor cross_entropy_gradient(Tensor y, Tensor dy, int index) {
  return index == 0 ? make("softmax_cross_entropy_grad", {y.input(0), y.input(1), dy}) : Tensor();
}

Type cross_entropy_grad_type(const Attributes& attributes, const Inputs& inputs) {
  expect_shape(inputs[2], cross_entropy_type(attributes, inputs).shape, "the loss's gradient");
  return inputs[0].type();
}

constexpr auto cross_entropy_grad_reference = [](const auto& call) {
  const auto labels = call.in(1);
  const size_t classes = call.tensor.dim(-1);
  for (size_t row = 0; row < labels.size(); ++row) {
    const auto logits = call.in(0).subspan(row * classes, classes);
    for (size_t truth = 0; truth < classes; ++truth) {
      for (size_t k = 0; k < classes && labels[row] == static_cast<double>(truth); ++k)
        call.out()[row * classes + k] = (std::exp(logits[k] - log_sum_exp(logits)) - (k == truth)) * call.in(2)[row];
    }
  }
};

constexpr auto arg_max_reference = [](const auto& call) {
  const size_t classes = call.inputs[0].shape().back();
  for (size_t row = 0; row < call.out().size(); ++row) {
    const auto values = call.in(0).subspan(row * classes, classes);
    call.out()[row] = std::ranges::max_element(values) - values.begin();
  }
};

constexpr auto rank_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = 0; j < x.size(); ++j) y[i] += x[j] > x[i] || (x[j] == x[i] && j < i);
  }
};

}  // namespace

std::vector<Op> class_ops() {
  return {
      {.name = "softmax",
       .inputs = floats(1),
       .infer = [](const Attributes&, const Inputs& x) { return Type{with_channels(x[0], channels_of(x[0]))}; },
       .gradient = [](Tensor y, Tensor dy, int) { return y * (dy - sum(dy * y, {-1})); },
       .reference = softmax_reference},
      {.name = "softmax_cross_entropy",
       .inputs = floats(2),
       .infer = cross_entropy_type,
       .gradient = cross_entropy_gradient,
       .reference = cross_entropy_reference},
      {.name = "softmax_cross_entropy_grad",
       .inputs = floats(3),
       .infer = cross_entropy_grad_type,
       .reference = cross_entropy_grad_reference},
      {.name = "arg_max",
       .inputs = floats(1),
       .infer = [](const Attributes&, const Inputs& x) { return Type{with_channels(x[0], 1)}; },
       .gradient = no_gradient,
       .reference = arg_max_reference},
      {.name = "descending_rank",
       .inputs = floats(1),
       .infer = same_as_first,
       .gradient = no_gradient,
       .reference = rank_reference},
  };
}

Tensor softmax(Tensor logits) { return make("softmax", {logits}); }
Tensor softmax_cross_entropy(Tensor logits, Tensor labels) { return make("softmax_cross_entropy", {logits, labels}); }
Tensor arg_max(Tensor x) { return make("arg_max", {x}); }
Tensor descending_rank(Tensor x) { return make("descending_rank", {x}); }

}  // namespace tercel
