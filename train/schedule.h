#pragma once

#include <functional>

#include "core/base/config.h"
#include "core/program.h"

namespace tercel {

// Where a run stands. Steps and epochs count from 0.
struct Progress {
  int64_t step = 0;
  int64_t steps_per_epoch = 1;
  int64_t epochs = 1;
  // The epochs that come before and after the present stage.
  int64_t epochs_before = 0;
  int64_t epochs_after = 0;

  // As if the present stage were the whole run, which is how the optimiser sees it.
  Progress in_stage() const {
    return {step - epochs_before * steps_per_epoch, steps_per_epoch, epochs - epochs_before - epochs_after};
  }
  int64_t epoch() const { return step / steps_per_epoch; }
  int64_t total_steps() const { return steps_per_epoch * epochs; }
};

// Numbers that change from step to step. Each is an input of the graph, so the program never changes.
class Schedules {
 public:
  using Curve = std::function<double(const Progress&)>;

  Tensor add(Graph graph, const std::string& name, Curve curve);
  void write(Program& program, const Progress& progress) const;

 private:
  std::vector<std::pair<std::string, Curve>> curves_;
};

struct LearningRate {
  enum class Shape : uint8_t { constant, cosine, polynomial, inverse_time };

  double peak = 1e-3;
  Shape shape = Shape::constant;
  double warmup_epochs = 0;
  double final_share = 0;  // cosine and polynomial end at this share of the peak
  double power = 0.9;      // polynomial
  double decay = 1e-5;     // inverse time: peak / (1 + decay * step)

  static LearningRate read(const Config& train);
  double operator()(const Progress& run) const;
};

}  // namespace tercel
