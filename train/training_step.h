#pragma once

#include "train/experiment.h"

namespace tercel {

struct Hardware {
  int threads = 1;
  Device device = Device::cpu;
};

// Forward, loss, backward and update as one graph, whose output is "loss".
Graph training_graph(const Model& model, const Task& task, const TrainOptions& options, Schedules& schedules);

// That graph as a program. It trains the model's own store.
class TrainingStep {
 public:
  TrainingStep(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware);

  // Where the next batch goes: the model's input, [batch, task.labels()], and [batch, height, width] if the task has
  // masks.
  std::span<uint8_t> images() { return program_.input(image_input).as<uint8_t>(); }
  std::span<float> labels() { return program_.input(labels_input).as(); }
  std::span<float> masks() { return has_masks_ ? program_.input(masks_input).as() : std::span<float>(); }

  // Sends the batch as the step at `progress`. On a GPU that overlaps the step before, whose loss can still be read.
  void send(const Progress& progress);
  void run() { program_.run(); }
  // Of the last run, from before its update.
  float loss() { return program_.output("loss").as()[0]; }

  Program& program() { return program_; }

 private:
  int seed_;
  bool has_masks_;
  Schedules schedules_;
  Program program_;
};

}  // namespace tercel
