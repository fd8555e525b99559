#pragma once

#include "train/frozen_features.h"
#include "train/joint_update.h"

namespace tercel {

struct Hardware {
  int threads = 1;
  Device device = Device::cpu;
  Team team;
};

// Forward, loss, backward and update as one graph, whose output is "loss".
Graph training_graph(const Model& model, const Task& task, const TrainOptions& options, Schedules& schedules);

// That graph as a program, or a JointUpdate for a batch in parts. It trains the model's own store.
class TrainingStep {
 public:
  // If the whole run sees only so many `distinct_inputs`, frozen first layers may run on each just once.
  TrainingStep(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware,
               size_t distinct_inputs = 0);

  // Where this rank's share of the next batch goes: the model's input, [samples, task.labels()], and
  // [samples, height, width] if the task has masks.
  std::span<uint8_t> images() { return place_of(image_input).as<uint8_t>(); }
  std::span<float> labels() { return place_of(labels_input).as(); }
  std::span<float> masks() { return has_masks_ ? place_of(masks_input).as() : std::span<float>(); }

  // Sends the batch as the step at `progress`. On a GPU that overlaps the step before, whose loss can still be read.
  // `identities` say which of the distinct inputs the samples are.
  void send(const Progress& progress, std::span<const size_t> identities = {});
  void run();
  // Of the last run, from before its update.
  float loss() { return joint_ ? joint_loss_ : program_.output("loss").as()[0]; }

  Program& program() { return program_; }
  bool remembers_features() const { return features_ != nullptr; }

 private:
  Program compile_step(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware,
                       size_t distinct_inputs);
  View place_of(const char* input) { return waiting_.empty() ? program_.input(input) : waiting_.at(input).view(); }
  std::span<const uint8_t> waiting_part(const std::string& input, int part) const;
  void load_labels(int part, Program& program) const;
  void load_part(int part);

  int seed_, parts_, part_size_, first_sample_;
  bool has_masks_;
  Schedules schedules_;
  std::unique_ptr<FrozenFeatures> features_;
  std::unique_ptr<JointUpdate> joint_;
  Program program_;

  // The batch, by input, where it cannot go straight to the program.
  std::map<std::string, Array> waiting_;
  std::vector<size_t> identities_;
  Progress progress_;
  float joint_loss_ = 0;
};

}  // namespace tercel
