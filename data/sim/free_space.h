#pragma once

#include "data/image/lens.h"
#include "data/sim/world.h"

namespace tercel::sim {

// PMTD-Net's labels, from the true geometry: whether the left, the centre and the right of the view are free.
//
// Each part looks through the middle of its half of the picture, and is free if a lane that way holds nothing at the
// camera's height. A label must follow from the picture, so only what the lens can see counts; and as one lens cannot
// tell a scene from a larger copy of it, the lane is measured in camera heights. At 1.15 m it is 1.5 m by 0.6 m.
inline constexpr float lane_length = 1.3F;
inline constexpr float lane_width = 0.52F;

// By what factor each part's lane could grow before it held something, up to `ample_room`. From 1 on, the part is free.
inline constexpr float ample_room = 1.75F;
std::array<float, 3> room_ahead(const World& world, Vec3 position, float yaw, const Lens& lens);

}  // namespace tercel::sim
