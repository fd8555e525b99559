// Local response normalisation. Its one primitive, neighbour_sum(x), sums the channels within a radius of each.

#include "core/ops/families.h"

namespace tercel {
namespace {

Type neighbour_sum_type(const Attributes& attributes, const Inputs& inputs) {
  channels_of(inputs[0]);
  const int64_t radius = attributes.integer("radius");
  if (radius < 0 || radius > 1024) throw InputError("the radius must be from 0 to 1024, not {}", radius);
  return inputs[0].type();
}

constexpr auto neighbour_sum_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  const int64_t channels = call.tensor.dim(-1), radius = call.attributes().integer("radius");
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    for (int64_t c = 0; c < channels; ++c) y[i] += std::abs(c - i % channels) <= radius ? x[i - i % channels + c] : 0;
  }
};

}  // namespace

std::vector<Op> response_norm_ops() {
  return {{.name = "neighbour_sum",
           .inputs = floats(1),
           .infer = neighbour_sum_type,
           .gradient = [](Tensor y, Tensor dy, int) { return make("neighbour_sum", {dy}, y.attributes()); },
           .reference = neighbour_sum_reference}};
}

Tensor response_norm(Tensor x, const ResponseNormOptions& options) {
  const Tensor squares = make("neighbour_sum", {square(x)}, Attributes().set_integer("radius", options.radius));
  const Tensor base = squares * options.alpha + options.bias;
  // The usual power is two square roots, which are far cheaper than a logarithm.
  return options.beta == 0.75 ? x / sqrt(base * sqrt(base)) : x * exp(log(base) * -options.beta);
}

}  // namespace tercel
