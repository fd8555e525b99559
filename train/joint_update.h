#pragma once

#include <optional>

#include "train/experiment.h"
#include "train/team.h"

namespace tercel {

// A training step whose batch comes in parts, on several ranks or one after another. A loss is a mean over what is
// labelled in the whole batch, so the labels of all parts are counted first. Each part then gives its share of the loss
// and of the gradients, and every rank applies their sums.
class JointUpdate {
 public:
  // Writes one of this rank's parts to a program's inputs.
  using Load = std::function<void(int part, Program& program)>;

  // Replaces the outputs of a model's graph with a part's loss and gradients. Whatever device runs that, the update is
  // on the CPU, where the sums arrive.
  JointUpdate(Graph graph, const Task& task, const TrainOptions& options, Schedules& schedules, const Team& team,
              int threads);

  // `gradients` is that graph's program. Returns the whole batch's loss.
  float run(Program& gradients, const Progress& progress, const Load& load_labels, const Load& load_part);

 private:
  // Outputs of one program, added up over the parts, that go to the inputs of the same names in another.
  struct Sums {
    std::vector<std::string> names;
    std::vector<float> values;

    void declare(const std::string& name, Tensor tensor);
    void add(Program& from, bool first);
    void write(Program& to) const;
  };

  Team team_;
  int parts_;  // of this rank
  Sums counts_, gradients_;
  Schedules update_schedules_;
  std::optional<Program> counter_, update_;
};

// The samples in each part. An InputError unless the batch divides evenly.
int part_size(const TrainOptions& options, const Team& team);

}  // namespace tercel
