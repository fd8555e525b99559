#pragma once

#include "data/sim/corridor/floor_plan.h"
#include "data/sim/corridor/palette.h"
#include "data/sim/world.h"

namespace tercel::sim {

struct CorridorOptions {
  int walkers = 5;
  Photos photos;
};

// An office storey, with an obstacle about every 5 m of corridor that leaves a gap of at least 1 m. Everything follows
// from the seed, and the options change nothing but what they name.
struct Corridor {
  explicit Corridor(uint64_t seed, const CorridorOptions& options = {});

  FloorPlan plan;
  World world;
};

}  // namespace tercel::sim
