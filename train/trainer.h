#pragma once

#include <chrono>
#include <optional>

#include "train/evaluation.h"
#include "train/run_folder.h"

namespace tercel {

// How a run talks to whoever started it.
class TrainingObserver {
 public:
  virtual ~TrainingObserver() = default;

  virtual void on_note(const std::string& /*text*/) {}
  virtual void on_step(const Progress& /*done*/) {}
  virtual void on_epoch(const Progress& /*done*/, const EpochRecord& /*record*/) {}
  // Asked before each step. If true, the run saves and returns.
  virtual bool should_stop() { return false; }
};

struct TrainingResult {
  History history;
  // Of this process's steps, loading included and validation not. Its first epoch counts only if it is the only one.
  double samples_per_second = 0;
  // Of the run's model, on the validation samples if there are any. Empty if the observer stopped the run.
  std::optional<Evaluation> evaluation;
  size_t kept_epoch = 0;                                            // counted from 0
  std::optional<std::chrono::steady_clock::time_point> first_step;  // when this process began one
};

// Trains from the folder's last checkpoint, or from the start if it has none, and writes the model and the report.
TrainingResult train(Experiment experiment, const CachedDataset& data, const RunFolder& folder,
                     const Hardware& hardware, TrainingObserver& observer);

// What the other ranks of `hardware.team` do while its lead calls `train`. They write nothing.
void assist(Experiment experiment, const CachedDataset& data, const Hardware& hardware, TrainingObserver& observer);

}  // namespace tercel
