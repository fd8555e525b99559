#pragma once

#include "data/flight_data.h"
#include "data/sim/world.h"

namespace tercel::sim {

inline constexpr float expert_yaw_rate = 1.8F;  // the fastest that it turns

// A pilot that sees the geometry all round, and heads for open space. It shows what the vehicle allows.
Command expert_command(const World& world, Vec3 position, float yaw, float speed);

}  // namespace tercel::sim
