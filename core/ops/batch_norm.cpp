// batch_norm, and the primitives that it becomes in training. With u = (x - mean) / sqrt(variance + epsilon):
//
//   moments(x)                                  [2, C]: the mean and the biased variance
//   normalise(x, moments, gain, shift)          u * gain + shift
//   normalise_sums(dy, x, moments)              [2, C]: the sums of dy and of dy * u
//   normalise_grad(dy, x, moments, gain, sums)  the gradient by x, also through its moments

#include "core/ops/families.h"

namespace tercel {
namespace {

Tensor row(Tensor pair, int index) { return reshape(slice(pair, 0, index, index + 1), {pair.dim(1)}); }

Tensor stack(Tensor first, Tensor second) {
  const Shape shape{1, first.dim(0)};
  return concat({reshape(first, shape), reshape(second, shape)}, 0);
}

Attributes epsilon_of(Tensor y) { return Attributes().set_real("epsilon", y.attributes().real("epsilon")); }

// Each letter of `roles` gives the shape of an input: x like the first, c for [C], and p for a pair [2, C].
int64_t check_roles(const Attributes& attributes, const Inputs& inputs, std::string_view roles) {
  if (!(attributes.real("epsilon") > 0)) throw InputError("epsilon must be above zero");
  const int64_t channels = channels_of(inputs[0]);
  for (size_t i = 0; i < roles.size(); ++i) {
    const Shape shape = roles[i] == 'x' ? inputs[0].shape() : roles[i] == 'c' ? Shape{channels} : Shape{2, channels};
    expect_shape(inputs[i], shape, fmt::format("input {}", i));
  }
  return channels;
}

Type batch_norm_type(const Attributes& attributes, const Inputs& inputs) {
  check_roles(attributes, inputs, "xcccc");
  const double momentum = attributes.real("momentum");
  if (!(momentum >= 0 && momentum <= 1)) throw InputError("momentum must be from 0 to 1");
  return inputs[0].type();
}

Tensor lower_batch_norm(Tensor y, Mode mode) {
  const Tensor x = y.input(0), gain = y.input(1), shift = y.input(2), mean = y.input(3), variance = y.input(4);
  if (mode == Mode::inference) {
    const Tensor scale = gain / sqrt(variance + y.attributes().real("epsilon"));
    return x * scale + (shift - mean * scale);
  }
  const int64_t count = x.size() / x.dim(-1);
  if (count < 2)
    throw InputError("batch_norm of '{}': training needs more than one value a channel; raise the batch size",
                     mean.name());
  const Tensor moments = make("moments", {x});
  const double momentum = y.attributes().real("momentum");
  const double unbias = static_cast<double>(count) / static_cast<double>(count - 1);
  // A layer that is used twice takes both updates in turn.
  Graph graph = y.graph();
  graph.assign(mean, graph.assigned(mean) * (1 - momentum) + row(moments, 0) * momentum);
  graph.assign(variance, graph.assigned(variance) * (1 - momentum) + row(moments, 1) * (momentum * unbias));
  return make("normalise", {x, moments, gain, shift}, epsilon_of(y));
}

Tensor batch_norm_gradient(Tensor y, Tensor dy, int index) {
  if (index > 2) return {};
  const Tensor x = y.input(0);
  const Tensor moments = if_training(make("moments", {x}), stack(y.input(3), y.input(4)));
  const Tensor sums = make("normalise_sums", {dy, x, moments}, epsilon_of(y));
  if (index > 0) return row(sums, 2 - index);
  // The running statistics do not depend on x, so in inference nothing flows through them.
  const Tensor through_moments = if_training(sums, broadcast(y.graph().constant(0), sums.shape()));
  return make("normalise_grad", {dy, x, moments, y.input(1), through_moments}, epsilon_of(y));
}

constexpr auto moments_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  const size_t channels = y.size() / 2;
  const size_t count = x.size() / channels;
  for (size_t i = 0; i < x.size(); ++i) y[i % channels] += x[i] / count;
  for (size_t i = 0; i < x.size(); ++i) {
    const auto offset = x[i] - y[i % channels];
    y[channels + i % channels] += offset * offset / count;
  }
};

// Calls visit(index, channel, u, 1 / deviation), where input `x_index` is x and the next one its moments.
template <class Call, class Visit>
void for_each_normalised(const Call& call, int x_index, const Visit& visit) {
  const auto x = call.in(x_index);
  const auto moments = call.in(x_index + 1);
  const size_t channels = moments.size() / 2;
  const double epsilon = call.attributes().real("epsilon");
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t c = i % channels;
    const RealOf<Call> inverse = 1 / std::sqrt(moments[channels + c] + epsilon);
    visit(i, c, (x[i] - moments[c]) * inverse, inverse);
  }
}

constexpr auto normalise_reference = [](const auto& call) {
  const auto gain = call.in(2), shift = call.in(3);
  for_each_normalised(call, 0,
                      [&, y = call.out()](size_t i, size_t c, auto u, auto) { y[i] = u * gain[c] + shift[c]; });
};

constexpr auto sums_reference = [](const auto& call) {
  for_each_normalised(call, 1, [dy = call.in(0), sums = call.out()](size_t i, size_t c, auto u, auto) {
    sums[c] += dy[i];
    sums[sums.size() / 2 + c] += dy[i] * u;
  });
};

constexpr auto grad_reference = [](const auto& call) {
  const auto dy = call.in(0), gain = call.in(3), sums = call.in(4);
  const size_t count = dy.size() / gain.size();
  for_each_normalised(call, 1, [&, dx = call.out()](size_t i, size_t c, auto u, auto inverse) {
    dx[i] = gain[c] * inverse * (dy[i] - sums[c] / count - u * sums[gain.size() + c] / count);
  });
};

}  // namespace

std::vector<Op> batch_norm_ops() {
  return {
      {.name = "batch_norm",
       .inputs = floats(5),
       .infer = batch_norm_type,
       .gradient = batch_norm_gradient,
       .lower = lower_batch_norm},
      {.name = "moments",
       .inputs = floats(1),
       .infer = [](const Attributes&, const Inputs& x) { return Type{{2, channels_of(x[0])}}; },
       .reference = moments_reference},
      {.name = "normalise",
       .inputs = floats(4),
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return check_roles(attributes, x, "xpcc"), x[0].type(); },
       .reference = normalise_reference},
      {.name = "normalise_sums",
       .inputs = floats(3),
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return Type{{2, check_roles(attributes, x, "xxp")}}; },
       .reference = sums_reference},
      {.name = "normalise_grad",
       .inputs = floats(5),
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return check_roles(attributes, x, "xxpcp"), x[0].type(); },
       .reference = grad_reference},
  };
}

Tensor batch_norm(Tensor x, Tensor gain, Tensor shift, Tensor mean, Tensor variance, const BatchNormOptions& options) {
  return make("batch_norm", {x, gain, shift, mean, variance},
              Attributes().set_real("epsilon", options.epsilon).set_real("momentum", options.momentum));
}

}  // namespace tercel
