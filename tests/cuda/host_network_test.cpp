// The GPU's steps for each shipped network, without a GPU.

#include <regex>

#include "core/cuda/memory.h"
#include "core/device_check.h"
#include "tests/cuda/bystander.h"
#include "tests/cuda/host_back_end.h"
#include "tests/cuda/networks.h"
#include "tests/support/support.h"

namespace tercel::cuda {
namespace {

// Whether a GPU step stores something that its kernels are meant to keep in registers.
bool should_be_fused(Tensor tensor) {
  if (tensor.is("softmax_cross_entropy_grad")) return tensor.input(0).is("resize");
  if (tensor.is("hard_swish_grad")) return tensor.input(1).is("normalise");
  return tensor.is("relu6_grad") && tensor.input(1).input(0).is("normalise");
}

std::vector<std::string> small_settings(const std::string& config) {
  static const std::map<std::string, std::vector<std::string>> exceptions{
      {"alexnet", {"input.size=[134,67]", "model.units=64"}},
      {"alexnet-3fcs", {"input.size=[131,67]", "model.units=64"}},
      {"cnn3d", {"input.size=[16,16]", "input.frames=3"}},
      {"corridor", {}},
      {"gru", {"input.size=[20,20]", "input.frames=3"}},
      {"mavnet", {"input.size=[32,32]"}},
      {"pmtd", {"input.size=[96,32]"}},
      {"tiny-dronet", {"input.size=[64,64]"}}};
  std::vector<std::string> settings{"train.batch=2"};
  const auto found = exceptions.find(config);
  if (found == exceptions.end()) return {settings[0], "input.size=[34,32]"};
  settings.append_range(found->second);
  return settings;
}

class GpuStepsOf : public testing::TestWithParam<std::string> {};

TEST_P(GpuStepsOf, TheWholeNetworkAreFusedAndFillAGpu) {
  const Network network(GetParam());
  Bystander gpu;
  EXPECT_NO_THROW(gpu.lower_for(network.model.graph, 1, Mode::inference));
  const Lowering lowering = gpu.lower_for(network.step, network.experiment.train.batch, Mode::training);
  for (const Step* step : lowering.plan.order()) {
    lowering.launch(*step);
    for (const Tensor result : step->results) EXPECT_FALSE(should_be_fused(result)) << describe(*step);
  }
  for (const SumLayout& sum : gpu.sums) {
    const int blocks = sum.strips() * sum.slices;
    const int rows_a_thread = sum.rows / (sum.slices * SumLayout::threads / sum.strip_width());
    EXPECT_TRUE(blocks >= 2 * gpu.traits().multiprocessors || rows_a_thread <= 8)
        << sum.groups << " sums of [" << sum.rows << ", " << sum.columns << "] in " << blocks << " blocks";
  }
}

TEST_P(GpuStepsOf, ASmallVersionMatchTheCpu) {
  const Network network(GetParam(), small_settings(GetParam()));
  check_against_cpu(network.step, {.batch = 2, .mode = Mode::training}, run_with_libraries);
  check_against_cpu(network.model.graph, {}, run_with_libraries);
}

INSTANTIATE_TEST_SUITE_P(Shipped, GpuStepsOf, testing::ValuesIn(shipped_configs()),
                         [](const auto& info) { return test_name(info.param); });

TEST(GpuSteps, FollowTheCpuOverSeveralSteps) {
  for (const std::string config : {"custom", "gru", "steering"}) {
    const Drift drift = drift_from_cpu(config, small_settings(config), 4, {.tf32 = false}, run_with_libraries);
    EXPECT_LT(drift.losses, drift.allowed_losses) << config;
    EXPECT_LT(drift.movement, drift.allowed_movement) << config;
    EXPECT_LT(drift.allowed_movement, 0.1) << config;
  }
}

// AlexNet's memory is mostly weights, which no smaller batch saves, and LR-ASPP's is mostly maps.
TEST(TooLittleMemory, NamesABatchThatFits) {
  for (const std::string config : {"alexnet", "lraspp-large"}) {
    const Network network(config);
    const auto with_layout = [&](int64_t batch, const auto& use) {
      Bystander gpu;
      Lowering lowering = gpu.lower_for(network.step, batch, Mode::training);
      return use(MemoryLayout(lowering));
    };
    const auto needed = [&](int64_t batch) {
      return with_layout(batch, [](const MemoryLayout& layout) { return layout.bytes() + MemoryLayout::spare_bytes; });
    };
    const auto message = [&](size_t free) {
      return with_layout(256,
                         [&](const MemoryLayout& layout) { return std::string(layout.shortage(256, free).what()); });
    };
    for (const int64_t room_for : {48, 200}) {
      const size_t free = needed(room_for);
      const std::string text = message(free);
      std::smatch match;
      ASSERT_TRUE(std::regex_search(text, match, std::regex(R"(a batch of 256 needs .*; a batch of (\d+) fits)")))
          << text;
      EXPECT_LE(needed(std::stoi(match[1])), free) << text;
      EXPECT_GE(std::stoi(match[1]), room_for / 4) << text;
    }
    EXPECT_THAT(message(needed(1) - 1), testing::HasSubstr("even a batch of 1"));
  }
}

}  // namespace
}  // namespace tercel::cuda
