// Ten training steps of each shipped network on a GPU.

#include "core/device_check.h"
#include "tests/cuda/networks.h"
#include "tests/cuda/on_gpu.h"

namespace tercel::cuda {
namespace {

class EveryNetwork : public OnGpu, public testing::WithParamInterface<std::string> {
 protected:
  // The CPU must keep up, so the batch is small, and so are the pictures of the segmentation networks.
  static std::vector<std::string> settings() {
    std::vector<std::string> settings{"train.batch=4"};
    if (Network(GetParam()).experiment.task.has_masks()) settings.emplace_back("input.size=[161,128]");
    return settings;
  }
};

TEST_P(EveryNetwork, TenStepsFollowTheCpu) {
  for (const bool tf32 : {false, true}) {
    const Drift drift = drift_from_cpu(GetParam(), settings(), 10, {.device = Device::cuda, .tf32 = tf32});
    fmt::print("{}, {}: losses differ by {:.1e} of {:.1e} allowed, and the weights' movement by {:.1e} of {:.1e}\n",
               GetParam(), tf32 ? "TF32" : "float32", drift.losses, drift.allowed_losses, drift.movement,
               drift.allowed_movement);
    EXPECT_LT(drift.losses, drift.allowed_losses);
    EXPECT_LT(drift.movement, drift.allowed_movement);
  }
}

// With the config's own optimiser.
TEST_P(EveryNetwork, PassesTheCheckAgainstTheCpu) {
  const Network network(GetParam(), settings());
  check_against_cpu(network.step, {.batch = 4, .mode = Mode::training, .device = Device::cuda});
  check_against_cpu(network.model.graph, {.device = Device::cuda});
}

TEST_P(EveryNetwork, RepeatsBitForBit) {
  const auto run = [] { return train_steps(Network(GetParam(), settings()), 10, {.device = Device::cuda}); };
  const Course first = run(), second = run();
  for (const auto& [name, value] : first.variables)
    EXPECT_TRUE(value.bytes() == second.variables.at(name).bytes()) << name;
}

INSTANTIATE_TEST_SUITE_P(Shipped, EveryNetwork, testing::ValuesIn(shipped_configs()),
                         [](const auto& info) { return test_name(info.param); });

}  // namespace
}  // namespace tercel::cuda
