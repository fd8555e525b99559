#pragma once

#include "deploy/flight/mission.h"
#include "tools/cli/inputs.h"

// What `fly` shares with the part of it that needs the simulator.

namespace tercel::cli {

struct FlyOptions {
  ConfigArguments mission{.shelf = "missions"};
  std::string model, drone, record, report;
  int episodes = 1;
  int seconds = 0;
  uint64_t seed = 0;
  bool real_time = false;
};

void fly_simulated(const FlyOptions& options, const Mission& mission, const Model* model, const Common& common);

}  // namespace tercel::cli
