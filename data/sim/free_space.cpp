#include "data/sim/free_space.h"

namespace tercel::sim {

std::array<bool, 3> free_parts(const World& world, Vec3 position, float yaw, float field_of_view) {
  // About 2 cm apart at the end of a lane.
  constexpr int rays = 121;
  constexpr float range = lane_length + lane_width;
  const std::vector<Solid> solids = world.solids_near(position, range);
  const float side = std::atan(std::tan(field_of_view / 2) / 2);
  const std::array<float, 3> directions{side, 0, -side};

  std::array<bool, 3> free{true, true, true};
  for (int ray = 0; ray < rays; ++ray) {
    const float angle = field_of_view * (static_cast<float>(ray) / (rays - 1) - 0.5F);
    const float distance = cast_ray(solids, position, yaw + angle, range);
    for (int part = 0; part < 3; ++part) {
      const Vec3 hit = heading(angle - directions[part]) * distance;
      if (distance < range && hit.x < lane_length && std::abs(hit.y) < lane_width / 2) free[part] = false;
    }
  }
  return free;
}

}  // namespace tercel::sim
