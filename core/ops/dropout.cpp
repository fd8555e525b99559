// dropout, the random numbers behind it, and the choice between training and inference.

#include "core/ops/families.h"
#include "core/ops/random_key.h"

namespace tercel {
namespace {

Type dropout_type(const Attributes& attributes, const Inputs& inputs) {
  const double rate = attributes.real("rate");
  if (!(rate >= 0 && rate < 1)) throw InputError("the rate must be at least 0 and below 1, not {}", rate);
  return inputs[0].type();
}

Tensor lower_dropout(Tensor y, Mode mode) {
  const double rate = y.attributes().real("rate");
  if (mode == Mode::inference || rate == 0) return y.input(0);
  const Tensor key = y.graph().input(random_key_input, {3}, DType::i32);
  const Tensor draw = make(
      "uniform", {key}, Attributes().set("shape", y.shape()).set_integer("stream", y.attributes().integer("stream")));
  return gate(y.input(0) * (1 / (1 - rate)), draw - rate);
}

Type uniform_type(const Attributes& attributes, const Inputs& inputs) {
  expect_shape(inputs[0], {3}, "the key");
  if (attributes.integers("shape").empty()) throw InputError("expected a batch axis");
  return {attributes.integers("shape")};
}

constexpr auto uniform_reference = [](const auto& call) {
  const auto y = call.out();
  const int32_t* key = call.template in<int32_t>(0).data();
  const int64_t stream = call.attributes().integer("stream");
  const int64_t per_sample = std::ssize(y) / call.result.shape()[0];
  for (int64_t i = 0; i < std::ssize(y); ++i)
    y[i] = keyed_uniform(sample_key(key, stream, i / per_sample), i % per_sample);
};

Type choice_type(const Attributes& /*attributes*/, const Inputs& inputs) {
  expect_shape(inputs[1], inputs[0].shape(), "the value for inference");
  return inputs[0].type();
}

Tensor choice_gradient(Tensor y, Tensor dy, int index) {
  const Tensor zeros = broadcast(y.graph().constant(0), dy.shape());
  return index == 0 ? if_training(dy, zeros) : if_training(zeros, dy);
}

}  // namespace

std::vector<Op> dropout_ops() {
  return {
      {.name = "dropout",
       .inputs = floats(1),
       .infer = dropout_type,
       // The same stream gives the same mask.
       .gradient = [](Tensor y, Tensor dy, int) { return make("dropout", {dy}, y.attributes()); },
       .lower = lower_dropout},
      {.name = "uniform", .inputs = {DType::i32}, .infer = uniform_type, .reference = uniform_reference},
      {.name = "if_training",
       .inputs = floats(2),
       .infer = choice_type,
       .gradient = choice_gradient,
       .lower = [](Tensor y, Mode mode) { return y.input(mode == Mode::training ? 0 : 1); }},
  };
}

Tensor dropout(Tensor x, double rate) {
  const int64_t stream =
      std::ranges::count_if(x.graph().tensors(), [](Tensor earlier) { return earlier.is("dropout"); });
  return make("dropout", {x}, Attributes().set_real("rate", rate).set_integer("stream", stream));
}

Tensor if_training(Tensor in_training, Tensor in_inference) { return make("if_training", {in_training, in_inference}); }

}  // namespace tercel
