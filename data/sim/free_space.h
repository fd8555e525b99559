#pragma once

#include "data/sim/world.h"

namespace tercel::sim {

// PMTD-Net's labels, from the true geometry: whether the left, the centre and the right of the view are free.
//
// Each part looks through the middle of its half of the picture, and is free if a lane that way, `lane_length` long and
// `lane_width` wide, holds nothing at the camera's height. Only what the lens can see counts, since a label that
// depends on a wall beside the drone could not be learnt.
inline constexpr float lane_length = 1.5F;
inline constexpr float lane_width = 0.6F;
std::array<bool, 3> free_parts(const World& world, Vec3 position, float yaw, float field_of_view);

}  // namespace tercel::sim
