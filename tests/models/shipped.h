#pragma once

#include "tests/support/support.h"
#include "train/training_step.h"

namespace tercel {

using Settings = std::vector<std::string>;

inline Experiment shipped(const std::string& name, const Settings& settings = {}) {
  Config config = Config::load(fs::path(TERCEL_SOURCE_DIR) / "configs" / (name + ".json"));
  for (const std::string& setting : settings) config.set(setting);
  return Experiment::read(config);
}

}  // namespace tercel
