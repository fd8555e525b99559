// Local response normalisation: response_norm(x) and response_norm_grad(x, dy).

#include "core/ops/response_norm.h"

#include "core/ops/families.h"

namespace tercel {
namespace {

Type response_type(const Attributes& attributes, const Inputs& inputs) {
  channels_of(inputs[0]);
  expect_shape(inputs.back(), inputs[0].shape(), "the output's gradient");
  const int64_t radius = attributes.integer("radius");
  if (radius < 0 || radius > 1024) throw InputError("the radius must be from 0 to 1024, not {}", radius);
  for (const char* key : {"bias", "alpha", "beta"}) {
    if (!(attributes.real(key) > 0)) throw InputError("{} must be above zero", key);
  }
  return inputs[0].type();
}

// Calls visit(index, its base, the first index within the radius, the one past the last).
template <class Call, class Visit>
void for_each_base(const Call& call, const Visit& visit) {
  const auto x = call.in(0);
  const int64_t channels = call.tensor.dim(-1), radius = call.attributes().integer("radius");
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const int64_t first = i - std::min(i % channels, radius), last = i + std::min(channels - i % channels, radius + 1);
    double squares = 0;
    for (int64_t j = first; j < last; ++j) squares += x[j] * x[j];
    visit(i, call.attributes().real("bias") + call.attributes().real("alpha") * squares, first, last);
  }
}

constexpr auto forward_reference = [](const auto& call) {
  const double beta = call.attributes().real("beta");
  for_each_base(call, [&, x = call.in(0), y = call.out()](int64_t i, double base, int64_t, int64_t) {
    y[i] = x[i] * std::pow(base, -beta);
  });
};

constexpr auto grad_reference = [](const auto& call) {
  const auto x = call.in(0), dy = call.in(1);
  const double alpha = call.attributes().real("alpha"), beta = call.attributes().real("beta");
  for_each_base(call, [&, dx = call.out()](int64_t i, double base, int64_t first, int64_t last) {
    const double through_x = dy[i] * std::pow(base, -beta);
    dx[i] += through_x;
    for (int64_t j = first; j < last; ++j) dx[j] -= 2 * alpha * beta * x[j] * x[i] * through_x / base;
  });
};

Tensor response_gradient(Tensor y, Tensor dy, int /*index*/) {
  return make("response_norm_grad", {y.input(0), dy}, y.attributes());
}

}  // namespace

std::vector<Op> response_norm_ops() {
  return {{.name = "response_norm",
           .inputs = floats(1),
           .infer = response_type,
           .gradient = response_gradient,
           .reference = forward_reference},
          {.name = "response_norm_grad", .inputs = floats(2), .infer = response_type, .reference = grad_reference}};
}

ResponseNorm response_norm_of(Tensor tensor) {
  const auto real = [&](const char* key) { return static_cast<float>(tensor.attributes().real(key)); };
  return {static_cast<int>(tensor.attributes().integer("radius")), real("bias"), real("alpha"), real("beta")};
}

Tensor response_norm(Tensor x, const ResponseNormOptions& options) {
  return make("response_norm", {x},
              Attributes()
                  .set_integer("radius", options.radius)
                  .set_real("bias", options.bias)
                  .set_real("alpha", options.alpha)
                  .set_real("beta", options.beta));
}

}  // namespace tercel
