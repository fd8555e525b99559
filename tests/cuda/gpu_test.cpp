// The back end on a GPU. Without one these tests skip themselves; tools/gpu-check.sh runs them.

#include <regex>

#include "core/device_check.h"
#include "core/ops/ops.h"
#include "tests/cuda/cases.h"
#include "tests/cuda/on_gpu.h"

namespace tercel::cuda {
namespace {

class GpuOpTable : public OnGpu, public testing::WithParamInterface<OpCase> {};

TEST_P(GpuOpTable, MatchesTheReference) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Trial trial(GetParam(), seed);
    trial.options.device = Device::cuda;
    const Mismatch worst = compare_with_reference(trial.sketch, trial.options);
    ASSERT_LT(worst.error, 1e-4) << "seed " << seed << ", " << worst.name << "\n" << trial.sketch.graph.dump();
  }
}

TEST_P(GpuOpTable, PassesTheCheckAgainstTheCpu) {
  check_against_cpu(Trial(GetParam(), 0).sketch.graph, {.mode = Mode::training, .device = Device::cuda});
}

INSTANTIATE_TEST_SUITE_P(Ops, GpuOpTable, testing::ValuesIn(gpu_op_cases()),
                         [](const auto& info) { return info.param.name; });

// Only where no ReLU or pool turns TF32's rounding into another gradient altogether.
TEST_F(OnGpu, Tf32StaysNearTheReference) {
  for (const std::string_view name :
       {"dense", "conv_2d", "conv_3d", "conv_grouped", "wide_block", "wide_pointwise", "tiled_stem", "resnet_stem"}) {
    for (uint64_t seed = 0; seed < 8; ++seed) {
      const Sketch sketch = sketch_case(gpu_op_case(name), seed, 3, !name.ends_with("stem"));
      const Mismatch worst = compare_with_reference(sketch, {.mode = Mode::training, .device = Device::cuda});
      EXPECT_LT(worst.error, 5e-3) << name << ", seed " << seed << ", " << worst.name;
    }
  }
}

// total += x * step, and the output is the total from before.
struct Accumulator {
  explicit Accumulator(int64_t size) {
    const Tensor total = graph.state("total", Array(Type{{size}}));
    graph.assign(total, total + graph.input("x", {size}) * graph.input("step", {}));
    graph.output("before", slice(total, 0, size - 1, size));
  }
  float stored() const { return graph.store()->get("total").as().back(); }

  Graph graph;
};

TEST_F(OnGpu, EachRunSeesItsOwnInputsHoweverFarAheadTheHostIs) {
  const Accumulator sum(1 << 22);
  Program program = compile(sum.graph, {.device = Device::cuda});
  float expected = 0, x = 0;
  for (int step = 1; step <= 40; ++step) {
    if (step % 3 == 1) std::ranges::fill(program.input("x").as(), x = static_cast<float>(step));
    program.input("step").as()[0] = static_cast<float>(step);
    if (step % 2 == 0) program.send_inputs();
    program.run();
    if (step % 5 == 0) {
      ASSERT_EQ(program.output("before").as()[0], expected) << step;
    }
    expected += x * static_cast<float>(step);
  }
  EXPECT_EQ(sum.stored(), expected);
}

TEST_F(OnGpu, ProgramsOnBothDevicesShareAStore) {
  const Accumulator sum(5);
  const auto start = [&](Device device, float step) {
    Program program = compile(sum.graph, {.device = device});
    program.set("x", Array::filled({5}, 1));
    program.set("step", Array::filled({}, step));
    return program;
  };
  {
    Program gpu = start(Device::cuda, 1), other = start(Device::cuda, 10), cpu = start(Device::cpu, 100);
    for (Program* program : {&gpu, &gpu, &other, &cpu, &gpu, &cpu, &other}) program->run();
    EXPECT_EQ(sum.stored(), 223);
    sum.graph.store()->set("total", Array::filled({5}, 1000));
    gpu.run();
  }
  EXPECT_EQ(sum.stored(), 1001) << "a program hands its variables back when it ends";
}

TEST_F(OnGpu, TooLittleMemoryNamesABatchThatFits) {
  // Sixty-four tensors of 4 MB a sample, which are all alive until the last has been made.
  Graph graph;
  std::vector<Tensor> layers{broadcast(graph.input("x", {any_batch, 1}), {any_batch, 1 << 20})};
  while (layers.size() < 64) layers.push_back(layers.back() + sum(layers.back(), {1}));
  const Tensor last = sum(layers.back(), {1});
  Tensor total = last;
  for (const Tensor layer : layers) total = total + sum(layer * last, {1});
  graph.output("y", total);
  try {
    compile(graph, {.batch = 2000, .device = Device::cuda});
    FAIL() << "half a terabyte was allocated";
  } catch (const Error& error) {
    std::cmatch match;
    ASSERT_TRUE(std::regex_search(error.what(), match, std::regex(R"(a batch of (\d+) fits)"))) << error.what();
    Program program = compile(graph, {.batch = std::stoi(match[1]), .device = Device::cuda});
    program.run();
    EXPECT_EQ(program.output("y").as().back(), 0);
  }
}

}  // namespace
}  // namespace tercel::cuda
