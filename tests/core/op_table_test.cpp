#include <set>

#include "core/cpu/executable.h"
#include "core/cpu/isa.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "tests/support/op_cases.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

class OpTable : public testing::TestWithParam<OpCase> {};

// Cuts these small graphs into workers' shares, chains and tiles, as a real cache cuts a network.
std::unique_ptr<Executable> with_tiny_cache(const Graph& graph, const CompileOptions& options) {
  return cpu::make_executable_for_cache(graph, options, 1024);
}

// The derivative of the loss along a random direction in each leaf, by central differences in double.
TEST_P(OpTable, GradientMatchesFiniteDifferences) {
  constexpr double step = 1e-6;
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Sketch sketch = sketch_case(GetParam(), seed, 1, true);
    const Graph graph = lower(bind_shapes(sketch.graph, 1), seed % 3 == 2 ? Mode::inference : Mode::training);
    Values feeds = sketch.feeds;
    feeds.insert(graph.store()->arrays().begin(), graph.store()->arrays().end());
    feeds[random_key_input] = Array(Type{{3}, DType::i32});
    const Values at_point = evaluate(graph, feeds);

    for (const Tensor leaf : sketch.differentiable) {
      std::vector<double> direction(leaf.size());
      double expected = 0;
      for (size_t i = 0; i < direction.size(); ++i) {
        direction[i] = sketch.random.normal();
        expected += direction[i] * at_point.at("d_" + leaf.name()).as<double>()[i];
      }
      const auto loss_at = [&](double distance) {
        Values moved = feeds;
        Array& value = moved[leaf.name()] = feeds[leaf.name()].with_precision(DType::f64);
        for (size_t i = 0; i < direction.size(); ++i) value.as<double>()[i] += distance * direction[i];
        return evaluate(graph, moved).at("loss").as<double>()[0];
      };
      const double measured = (loss_at(step) - loss_at(-step)) / (2 * step);
      EXPECT_NEAR(measured, expected, 1e-6 * std::max(1.0, std::abs(expected)))
          << "seed " << seed << ", " << leaf.name();
    }
  }
}

TEST_P(OpTable, KernelsMatchTheReference) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const bool training = seed % 2 == 0;
    const Sketch sketch = sketch_case(GetParam(), seed, 3, training || seed % 8 == 1);
    for (const std::string& isa : cpu::supported_isas()) {
      const CompileOptions options{.mode = training ? Mode::training : Mode::inference,
                                   .threads = 1 + static_cast<int>(seed % 3),
                                   .isa = isa,
                                   .fuse = seed < 20};
      for (const MakeExecutable back_end : {cpu::make_executable, with_tiny_cache}) {
        const Mismatch worst = compare_with_reference(sketch, options, back_end);
        ASSERT_LT(worst.error, 1e-4) << isa << ", seed " << seed << ", " << worst.name << "\n" << sketch.graph.dump();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, OpTable, testing::ValuesIn(op_cases()), [](const auto& info) { return info.param.name; });

TEST(OpTableCoverage, EveryOpIsInTheTableAndNoneRunsItsReference) {
  std::set<std::string> seen;
  for (const OpCase& op_case : op_cases()) {
    for (uint64_t seed = 0; seed < 3; ++seed) {
      const Sketch sketch = sketch_case(op_case, seed, 1, true);
      Program program = compile(sketch.graph, {.mode = Mode::training});
      for (const Graph& graph : {sketch.graph, program.graph()}) {
        for (const Tensor tensor : graph.tensors()) seen.insert(tensor.op().name);
      }
      for (const StepTime& step : program.profile(1))
        EXPECT_THAT(step.kernel, testing::Not(testing::StartsWith("reference")));
    }
  }
  // The int8 primitives have no gradients, and a table of their own.
  for (const Op* op : all_ops())
    EXPECT_TRUE(seen.contains(op->name) || op->name.starts_with("custom_") || op->name.starts_with("int8_"))
        << op->name;
}

}  // namespace
}  // namespace tercel
