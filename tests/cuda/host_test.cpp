// What can be tested of the CUDA back end without a GPU.

#include <dlfcn.h>

#include <set>

#include "core/base/module.h"
#include "core/cuda/back_end.h"
#include "core/cuda/choices.h"
#include "core/cuda/dependencies.h"
#include "core/device_check.h"
#include "core/graph/autograd.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"
#include "tests/cuda/cases.h"
#include "tests/cuda/host_back_end.h"
#include "tests/support/support.h"

namespace tercel::cuda {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Bodies : public testing::TestWithParam<OpCase> {};

TEST_P(Bodies, MatchTheReference) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Trial trial(GetParam(), seed);
    const Mismatch worst = compare_with_reference(trial.sketch, trial.options,
                                                  seed / 2 % 2 == 0 ? run_out_of_order : run_in_separate_buffers);
    ASSERT_LT(worst.error, 1e-4) << "seed " << seed << ", " << worst.name << "\n" << trial.sketch.graph.dump();
  }
}

TEST_P(Bodies, MatchTheReferenceBesideTheLibraries) {
  for (uint64_t seed = 0; seed < 12; seed += 2) {
    const Trial trial(GetParam(), seed);
    const Mismatch worst = compare_with_reference(trial.sketch, trial.options, run_with_libraries);
    ASSERT_LT(worst.error, 1e-4) << "seed " << seed << ", " << worst.name << "\n" << trial.sketch.graph.dump();
  }
}

TEST_P(Bodies, PassTheCheckAgainstTheCpu) {
  const Trial trial(GetParam(), 0);
  check_against_cpu(trial.sketch.graph, trial.options, run_out_of_order);
}

INSTANTIATE_TEST_SUITE_P(Ops, Bodies, testing::ValuesIn(gpu_op_cases()),
                         [](const auto& info) { return info.param.name; });

std::multiset<std::string> kernels_of(std::string_view op_case) {
  const Trial trial(gpu_op_case(op_case), 0);
  std::multiset<std::string> kernels;
  for (const StepTime& step : compile(trial.sketch.graph, trial.options, run_with_libraries).profile(1))
    kernels.insert(step.kernel);
  return kernels;
}

TEST(GpuSteps, NeverStoreTheStemsConvolution) {
  const std::multiset<std::string> kernels = kernels_of("tiled_stem");
  EXPECT_THAT(kernels, testing::Contains("stem"));
  EXPECT_EQ(kernels.count("plain:conv") + kernels.count("max_pool"), 0);
}

TEST(GpuSteps, LeaveUnevenPaddingToTheLibrariesAfterACopy) {
  EXPECT_THAT(kernels_of("unevenly_padded"), testing::IsSupersetOf({"pad_input", "plain:conv", "plain:conv_weight_grad",
                                                                    "plain:conv_input_grad", "crop_gradient"}));
}

// Without gradients, since rounding changes a pool's winners.
TEST(GpuSteps, RoundTheStemToTf32AndNoFurther) {
  double largest = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Sketch sketch = sketch_case(gpu_op_case(seed % 2 == 0 ? "tiled_stem" : "resnet_stem"), seed, 3, false);
    largest = std::max(largest, compare_with_reference(sketch, {.tf32 = true}, run_in_separate_buffers).error);
  }
  EXPECT_GT(largest, 1e-5);
  EXPECT_LT(largest, 1e-3);
}

TEST(Dependencies, FollowAddressesAndLeaveOutWhatIsImplied) {
  const std::byte memory[30] = {};
  const Footprint::Bytes a(memory, 10), b(memory + 10, 10), c(memory + 20, 10), across(memory + 15, 10);
  EXPECT_THAT(find_dependencies({{{}, {a}}, {{a}, {b}}, {{a}, {c}}, {{a, across}, {}}, {{}, {a}}, {{}, {}}}),
              ElementsAre(IsEmpty(), ElementsAre(0), ElementsAre(0), ElementsAre(2, 1), ElementsAre(3), IsEmpty()));
}

// A device that computes tanh where it is asked for a sigmoid.
std::unique_ptr<Executable> faulty_back_end(const Graph& graph, const CompileOptions& options) {
  const auto fault = [](Tensor old, Rewriter& now) { return old.is("sigmoid") ? tanh(now(old.input(0))) : Tensor(); };
  return run_out_of_order(rewrite(graph, fault), options);
}

TEST(DeviceCheck, NamesTheFirstOpThatDiffersAndLeavesTheStoreAlone) {
  Graph graph;
  const Tensor weight = graph.parameter("weight", Array::filled({3, 5}, 0.5));
  graph.output("y", softmax(sigmoid(conv(graph.input("x", {any_batch, 5}), weight))));
  graph.assign(weight, weight * 2);
  check_against_cpu(graph, {.batch = 64}, run_out_of_order);
  EXPECT_EQ(graph.store()->get("weight").as()[0], 0.5);
  EXPECT_THAT([&] { check_against_cpu(graph, {.batch = 64}, faulty_back_end); },
              testing::ThrowsMessage<Error>(HasSubstr("on the op sigmoid,")));
}

// A device whose deviations are larger by a few roundings.
std::unique_ptr<Executable> back_end_that_rounds_otherwise(const Graph& graph, const CompileOptions& options) {
  const auto nudge = [](Tensor old, Rewriter& now) {
    if (!old.op().name.starts_with("normalise")) return Tensor();
    Attributes attributes = old.attributes();
    return now.copy(old, attributes.set_real("epsilon", 1e-6));
  };
  return run_out_of_order(rewrite(graph, nudge), options);
}

TEST(DeviceCheck, ForgivesAValueThatRoundsAcrossABendOfHardSwish) {
  // Their mean is 0 and their variance 1, so the first two are normalised to the bends.
  std::vector<float> values(18);
  values[0] = 3;
  values[1] = -3;
  Graph graph;
  const Tensor x = graph.parameter("x", Array({18, 1}, values));
  const auto one = [&](const char* name, float value) { return graph.state(name, Array::filled({1}, value)); };
  const Tensor z =
      batch_norm(x, one("gain", 1), one("shift", 0), one("mean", 0), one("variance", 1), {.epsilon = 1e-12});
  graph.output("dx", grad(sum(hard_swish(z) * graph.input("dy", {18, 1})), {x})[0]);
  check_against_cpu(graph, {.mode = Mode::training}, back_end_that_rounds_otherwise);
}

TEST(Choices, AreMadeOnceOrNotAtAll) {
  const TempFolder cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  EXPECT_EQ(remembered_choice("a", [] { return 7; }), 7);
  EXPECT_EQ(remembered_choice("a", [] { return 8; }), 7);
  // Another process answers first.
  EXPECT_EQ(remembered_choice("b", [] { return remembered_choice("b", [] { return 1; }) + 1; }), 1);
  write_file(cache / "file", "");
  setenv("XDG_CACHE_HOME", (cache / "file").c_str(), 1);
  EXPECT_EQ(remembered_choice("a", [] { return 9; }), 0);
}

TEST(ChooseDevice, FallsBackQuietlyOrNamesWhatIsMissing) {
  EXPECT_EQ(choose_device("cpu"), Device::cpu);
  EXPECT_THAT([] { choose_device("gpu"); }, RefusedWith("auto, cpu or cuda", "'gpu'"));
  if (dlopen("libcuda.so.1", RTLD_LAZY)) GTEST_SKIP() << "this machine has a driver";
  EXPECT_EQ(choose_device("auto"), Device::cpu);
  EXPECT_THAT([] { choose_device("cuda"); }, RefusedWith("no NVIDIA driver", "install"));
}

TEST(Module, ThatWasNotBuiltNamesItsPackages) {
  EXPECT_THAT([] { load_module<BackEnd>("absent", "libabsent-dev"); }, RefusedWith("absent:", "install libabsent-dev"));
}

#ifdef TERCEL_HAS_CUDA
// Loading binds every symbol, so this also shows that the program exports all that the module calls.
TEST(Module, LoadsAndThrowsTheProgramsOwnExceptions) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  EXPECT_THAT(load_module<BackEnd>("cuda", "").expect_gpu, RefusedWith("cuda: "));
}
#endif

}  // namespace
}  // namespace tercel::cuda
