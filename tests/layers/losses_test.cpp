#include "layers/losses.h"

#include "core/graph/autograd.h"
#include "core/program.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

// The loss, then its gradient by x.
std::vector<float> loss_and_gradient(Tensor loss, Tensor x) {
  Graph graph = loss.graph();
  graph.output("loss", loss);
  graph.output("dx", grad(loss, {x})[0]);
  Program program = compile(graph);
  program.run();
  std::vector<float> values{program.output("loss").as()[0]};
  values.append_range(program.output("dx").as());
  return values;
}

auto Near(const std::vector<float>& values) { return testing::Pointwise(testing::FloatNear(1e-5F), values); }

TEST(Losses, AMissingLabelAddsNoLossAndNoGradient) {
  Graph graph;
  const Tensor x = graph.parameter("x", Array({3, 2}, {1, 5, 2, 5, 3, 5}));
  const Tensor labels = graph.constant({3, 2}, {0, missing, missing, missing, 1, missing});
  EXPECT_THAT(loss_and_gradient(mean_over_labelled(squared_error(x, labels), labels), x),
              Near({2.5, 1, 0, 0, 0, 2, 0}));
}

TEST(Losses, CrossEntropyHoldsAtExtremeLogits) {
  Graph graph;
  const Tensor x = graph.parameter("x", Array({4, 1}, {0, 200, -200, 3}));
  const Tensor labels = graph.constant({4, 1}, {1, 0, 0, missing});
  EXPECT_THAT(loss_and_gradient(sum(binary_cross_entropy(x, labels)), x), Near({200.693147F, -0.5, 1, 0, 0}));
}

TEST(Losses, HardMiningKeepsTheWorstAndAlwaysDividesByK) {
  for (const double k : {2, 4}) {
    Graph graph;
    const Tensor x = graph.parameter("x", Array({4, 1}, {1, 3, 9, -2}));
    const Tensor errors = squared_error(x, graph.constant({4, 1}, {0, 0, missing, 0}));
    const std::vector<float> expected =
        k == 2 ? std::vector<float>{6.5, 0, 3, 0, -2} : std::vector<float>{3.5, 0.5, 1.5, 0, -1};
    EXPECT_THAT(loss_and_gradient(mean_of_hardest(errors, graph.constant(k)), x), Near(expected));
  }
}

}  // namespace
}  // namespace tercel
