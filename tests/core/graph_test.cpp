#include "core/graph/autograd.h"
#include "core/graph/evaluate.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

using testing::ElementsAre;

std::vector<float> value_of(Tensor tensor, const Values& feeds = {}) {
  Graph graph = tensor.graph();
  graph.take_outputs();
  graph.output("y", tensor);
  const Array y = evaluate(lower(bind_shapes(graph, 1), Mode::inference), feeds, DType::f32).at("y");
  return {y.as().begin(), y.as().end()};
}

TEST(Graph, ShapesCarryTheBatchUntilItIsBound) {
  Graph graph;
  const Tensor frames = graph.input("frames", {any_batch, 8, 6, 6, 3});
  const Tensor each = max_pool(reshape(frames, {8 * any_batch, 6, 6, 3}), 3, {.stride = 2});
  graph.output("y", flatten(each));
  EXPECT_EQ(to_string(graph.find_output("y").shape()), "[8N, 12]");
  EXPECT_THAT(bind_shapes(graph, 5).find_output("y").shape(), ElementsAre(40, 12));
}

TEST(Graph, WrongShapesNameTheOpAndWhatCameIn) {
  Graph graph;
  const Tensor x = graph.input("x", {any_batch, 4, 4, 3});
  const auto weight = [&](const char* name, const Shape& shape) { return graph.parameter(name, Array(Type{shape})); };
  EXPECT_THAT([&] { conv(x, weight("stem.weight", {8, 3, 3, 1})); },
              RefusedWith("conv(x F32[N, 4, 4, 3], stem.weight F32[8, 3, 3, 1])", "must be [8, 3, 3, 3]"));
  EXPECT_THAT([&] { conv(x, weight("wide", {8, 5, 5, 3})); }, RefusedWith("too small"));
  EXPECT_THAT([&] { conv(x, weight("w", {8, 1, 1, 3}), {.stride = 0}); }, RefusedWith("stride must be from 1"));
  EXPECT_THAT([&] { x + weight("bias", {4}); }, RefusedWith("add(", "do not broadcast"));
  EXPECT_THAT([&] { reshape(x, {48}); }, RefusedWith("reshape(", "do not fill"));
  EXPECT_THAT([&] { slice(x, 1, 3, 5); }, RefusedWith("slice(", "outside"));
  EXPECT_THAT([&] { relu(graph.input("bytes", {3}, DType::u8)); }, RefusedWith("must be F32"));
  EXPECT_THAT([&] { graph.input("huge", {1 << 20, 1 << 20}); }, RefusedWith("2^31"));
  EXPECT_THAT([&] { graph.input("x", {2}); }, RefusedWith("'x' is taken"));
  Graph other;
  EXPECT_THAT([&] { x + other.constant(1); }, RefusedWith("another graph"));
  EXPECT_THAT([&] { grad(x, {x}); }, RefusedWith("one value"));
}

TEST(Graph, TheSameExpressionIsOneTensor) {
  Graph graph;
  const Tensor x = graph.input("x", {2});
  EXPECT_TRUE(relu(x * 2).same_as(relu(x * 2)));
  EXPECT_FALSE((x * 2).same_as(x * 2.0000001));
  EXPECT_FALSE(dropout(x, 0.5).same_as(dropout(x, 0.5)));
}

TEST(Graph, GradientsStopAtWhatWasAskedFor) {
  Graph graph;
  const Tensor weight = graph.parameter("w", Array::filled({2, 3}, 1));
  const Tensor unused = graph.parameter("unused", Array::filled({2}, 1));
  const Tensor x = graph.constant({1, 3}, {1, 2, 3});
  const std::vector<Tensor> gradients = grad(sum(conv(x, weight)), {weight, unused});
  EXPECT_THAT(graph.dump(), testing::Not(testing::HasSubstr("conv_input_grad")));
  EXPECT_THAT(value_of(gradients[0]), ElementsAre(1, 2, 3, 1, 2, 3));
  EXPECT_THAT(value_of(gradients[1]), ElementsAre(0, 0));
}

// The kernels are held to the references, so these hold the references to values worked out by hand.
TEST(References, SamePaddingPutsTheOddPixelLast) {
  Graph graph;
  const Tensor x = graph.constant({1, 4, 1}, {1, 2, 3, 4});
  const Tensor weight = graph.constant({1, 3, 1}, {100, 10, 1});
  EXPECT_THAT(value_of(conv(x, weight, {.stride = 2, .same = true})), ElementsAre(123, 340));
  EXPECT_THAT(value_of(conv(x, weight, {.stride = 2, .pad = 1})), ElementsAre(12, 234));
  EXPECT_THAT(value_of(conv(x, weight, {.pad = 1, .dilation = 2})), ElementsAre(24, 130));
  EXPECT_THAT(value_of(max_pool(-x, 3, {.stride = 2, .pad = 1})), ElementsAre(-1, -2));
}

TEST(References, Formulas) {
  Graph graph;
  const Tensor x = graph.constant({3}, {-100, 0.5, 100});
  const auto near = [](const std::vector<float>& values) {
    return testing::Pointwise(testing::FloatNear(1e-5F), values);
  };
  EXPECT_THAT(value_of(sigmoid(x)), near({0, 0.622459F, 1}));
  EXPECT_THAT(value_of(softplus(x)), near({0, 0.974077F, 100}));
  EXPECT_THAT(value_of(tanh(x)), near({-1, 0.462117F, 1}));
  EXPECT_THAT(value_of(minimum(maximum(x, -1), 1)), near({-1, 0.5F, 1}));
  EXPECT_THAT(value_of(gate(x, less(x, 1))), near({-100, 0.5F, 0}));
  EXPECT_THAT(value_of(descending_rank(minimum(x, 0))), ElementsAre(2, 0, 1));
  EXPECT_TRUE(std::isnan(value_of(relu(log(x)))[0]));
}

}  // namespace
}  // namespace tercel
