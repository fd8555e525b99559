#pragma once

#include "core/graph/evaluate.h"
#include "train/training_step.h"

// The shipped networks, for the tests on the host and those on a GPU.

namespace tercel::cuda {

// The names of the configs beside the test program, where a bundle has them as a build folder does.
std::vector<std::string> shipped_configs();
// "mobilenet_v2", since a test's name has no hyphens.
std::string test_name(std::string config);

// A config's network with fresh weights, and the training step of its last stage.
struct Network {
  explicit Network(const std::string& config, const std::vector<std::string>& settings = {});

  Experiment experiment;
  Model model;
  Schedules schedules;
  Graph step;
};

// What a few steps on seeded random batches gave.
struct Course {
  Array losses;
  Array movement;  // of all the parameters, end to end
  Values variables;
};
// Each parameter is first moved by up to the share `jitter` of itself.
Course train_steps(const Network& network, int steps, CompileOptions options, MakeExecutable back_end = nullptr,
                   float jitter = 0);

// How far a back end's course lies from the CPU's, and how far rounding could have put it. A deep network magnifies
// rounding by an amount of its own, so the allowance comes from a second run on the CPU, with jittered weights.
struct Drift {
  double losses, movement;
  double allowed_losses, allowed_movement;
};
Drift drift_from_cpu(const std::string& config, std::vector<std::string> settings, int steps,
                     const CompileOptions& options, MakeExecutable back_end = nullptr);

}  // namespace tercel::cuda
