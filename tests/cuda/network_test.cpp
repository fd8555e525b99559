// Ten training steps of each shipped network on a GPU.

#include "core/base/threads.h"
#include "tests/cuda/on_gpu.h"
#include "tests/support/op_cases.h"
#include "train/training_step.h"

namespace tercel::cuda {
namespace {

struct Outcome {
  std::vector<float> losses;
  Values variables;
};

class Network : public OnGpu, public testing::WithParamInterface<const char*> {
 protected:
  static Outcome ten_steps(Device device, bool tf32, const std::vector<std::string>& settings = {}) {
    // A bundle carries the configs beside the program, as a build folder does.
    Config config = Config::load(fs::read_symlink("/proc/self/exe").parent_path() / "configs" /
                                 (GetParam() + std::string(".json")));
    for (const std::string& setting : settings) config.set(setting);
    Experiment experiment = Experiment::read(config);
    experiment.train.tf32 = tf32;
    const Model model = experiment.build_model();
    TrainingStep step(model, experiment.task, experiment.train, {available_threads(), device});
    Random random(0);
    Outcome outcome;
    for (Progress progress{.steps_per_epoch = 1, .epochs = 10}; progress.step < 10; ++progress.step) {
      for (uint8_t& value : step.images()) value = random.integer(0, 255);
      for (float& label : step.labels()) label = static_cast<float>(random.integer(0, 1));
      step.send(progress);
      step.run();
      outcome.losses.push_back(step.loss());
    }
    outcome.variables = model.graph.store()->arrays();
    return outcome;
  }
};

// With SGD, since Adam makes a full step of a gradient that is only rounding. Its kernel is still held against the CPU,
// by the check that a TrainingStep starts with.
TEST_P(Network, TenStepsFollowTheCpu) {
  const std::vector<std::string> sgd{"train.optimiser=sgd", "train.learning_rate=1e-4"};
  const Outcome cpu = ten_steps(Device::cpu, false, sgd);
  for (const bool tf32 : {false, true}) {
    const Outcome gpu = ten_steps(Device::cuda, tf32, sgd);
    double loss_error = 0, variable_error = 0;
    for (size_t i = 0; i < cpu.losses.size(); ++i)
      loss_error =
          std::max(loss_error, relative_error(Array::filled({}, gpu.losses[i]), Array::filled({}, cpu.losses[i]), 0));
    for (const auto& [name, value] : cpu.variables) {
      if (!name.starts_with("optimiser."))
        variable_error = std::max(variable_error, relative_error(gpu.variables.at(name), value, 1e-3));
    }
    fmt::print("{}, {}: losses differ by {:.1e}, and variables by {:.1e}\n", GetParam(), tf32 ? "TF32" : "float32",
               loss_error, variable_error);
    // Ties in ReLUs and pools set these bounds: DroNet on one CPU thread and on two differs by 3e-5 and 2e-3.
    EXPECT_LT(loss_error, tf32 ? 1e-2 : 5e-4);
    EXPECT_LT(variable_error, tf32 ? 1e-1 : 2e-2);
  }
}

TEST_P(Network, RepeatsBitForBit) {
  const Outcome first = ten_steps(Device::cuda, true), second = ten_steps(Device::cuda, true);
  for (const auto& [name, value] : first.variables)
    EXPECT_TRUE(value.bytes() == second.variables.at(name).bytes()) << name;
}

INSTANTIATE_TEST_SUITE_P(Shipped, Network, testing::Values("pmtd", "dronet", "steering", "classify"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tercel::cuda
