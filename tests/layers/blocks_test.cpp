#include <cmath>

#include "core/program.h"
#include "layers/gru.h"
#include "layers/inverted_residual.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

std::vector<float> values_of(Tensor y, const Array& x) {
  y.graph().output("y", y);
  Program program = compile(y.graph(), {.batch = x.shape()[0], .threads = 1});
  program.set("x", x);
  program.run();
  const std::span<float> values = program.output("y").as();
  return {values.begin(), values.end()};
}

auto Near(const std::vector<float>& values) { return testing::Pointwise(testing::FloatNear(1e-5F), values); }

TEST(Gru, FollowsPyTorchsEquationsForEachSequence) {
  Graph graph;
  const Tensor state = gru_layer(Layers(graph, 0), frames_as_batch(graph.input("x", {any_batch, 2, 1})), 2, 1);
  graph.store()->set("input.weight", Array({3, 1}, {0.5F, -1, 2}));
  graph.store()->set("input.bias", Array({3}, {0.1F, 0.2F, 0.3F}));
  graph.store()->set("state.weight", Array({3, 1}, {1.5F, 0.7F, -0.9F}));
  graph.store()->set("state.bias", Array({3}, {-0.4F, 0.6F, 0.8F}));
  const auto step = [](float h, float x) {
    const float r = 1 / (1 + std::exp(-(0.5F * x + 0.1F + 1.5F * h - 0.4F)));
    const float z = 1 / (1 + std::exp(-(-x + 0.2F + 0.7F * h + 0.6F)));
    return (1 - z) * std::tanh(2 * x + 0.3F + r * (-0.9F * h + 0.8F)) + z * h;
  };
  EXPECT_THAT(values_of(state, Array({2, 2, 1}, {1, -0.5F, 0.25F, 2})),
              Near({step(step(0, 1), -0.5F), step(step(0, 0.25F), 2)}));
}

TEST(InvertedResidual, AddsItsInputOnlyWhereTheShapeStays) {
  const auto with_silent_projection = [](int64_t channels, int stride) {
    Graph graph;
    const Tensor y = inverted_residual(Layers(graph, 0), graph.input("x", {any_batch, 1, 1, 2}),
                                       {.expanded = 4, .channels = channels, .stride = stride});
    graph.store()->set("2.1.weight", Array::filled({channels}, 0));
    return values_of(y, Array({1, 1, 1, 2}, {3, -4}));
  };
  EXPECT_THAT(with_silent_projection(2, 1), Near({3, -4}));
  EXPECT_THAT(with_silent_projection(3, 1), Near({0, 0, 0}));
  // The map of one pixel keeps its shape, but the weights must mean the same at every size.
  EXPECT_THAT(with_silent_projection(2, 2), Near({0, 0}));
}

}  // namespace
}  // namespace tercel
