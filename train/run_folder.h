#pragma once

#include "core/base/config.h"
#include "train/history.h"

namespace tercel {

// The files of one run. Every file is replaced whole, and the last checkpoint is the only one that resuming reads, so
// a run can be killed at any moment.
class RunFolder {
 public:
  static constexpr const char* config_name = "config.json";

  // Refuses a folder that is in use. Unless `resume` is set it must be new or empty; with it, any run there must have
  // the same config, but for how long it lasts and where its files lie.
  RunFolder(fs::path path, const Config& config, bool resume);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  // Takes the folder away again if it made it and nothing was written.
  ~RunFolder();

  const fs::path& path() const { return path_; }
  fs::path config_file() const { return path_ / config_name; }
  fs::path last_checkpoint() const { return path_ / "checkpoints" / "last.tercel"; }
  fs::path best_checkpoint() const { return path_ / "checkpoints" / "best.tercel"; }
  fs::path float_checkpoint() const { return path_ / "checkpoints" / "float.tercel"; }
  fs::path metrics_file() const { return path_ / "metrics.csv"; }
  fs::path model_file() const { return path_ / run_model_file; }
  fs::path report_file() const { return path_ / "report.html"; }

  void begin(const Config& config) const;
  // A finished run that goes on must not pass its old model off as its result.
  void set_result_aside() const;
  // With the optimiser's state, which is whatever else the model's store holds.
  void save_last(const Model& model, const History& history) const;
  // Into the model's store.
  History load_last(const Model& model) const;

 private:
  void check_contents(const Config& config, bool resume) const;

  fs::path path_;
  bool made_ = false;
  int lock_ = -1;
};

}  // namespace tercel
