#pragma once

#include "tools/cli/command.h"
#include "train/trainer.h"

// What `train` and `demo` share.

namespace tercel::cli {

// runs/NAME, runs/NAME-2 and so on: the next after the highest, or to resume, the highest.
fs::path numbered_run(const std::string& name, bool resume);

struct FinishedRun {
  TrainingResult result;
  Evaluation evaluation;
  std::vector<Skipped> skipped;
};

// Loads the data and trains, with progress and warnings. Ctrl-C saves, and throws Interrupted.
FinishedRun train_with_progress(const Experiment& experiment, const RunFolder& folder, const Common& common,
                                const Team& team = {});
// The part of every rank but the lead, which gives it the config. It prints nothing but an error.
void assist_quietly(const Common& common, const Team& team);

}  // namespace tercel::cli
