#include "data/sim/free_space.h"

namespace tercel::sim {

std::array<float, 3> room_ahead(const World& world, Vec3 position, float yaw, const Lens& lens) {
  // About 2 cm apart at the end of a lane.
  constexpr int rays = 121;
  const float range = position.z * ample_room * (lane_length + lane_width / 2);
  const std::vector<Solid> solids = world.solids_near(position, range);

  const std::array<float, 3> directions{lens.side_bearing(), 0, -lens.side_bearing()};

  std::array<float, 3> room{ample_room, ample_room, ample_room};
  for (int ray = 0; ray < rays; ++ray) {
    const float angle = lens.field_of_view * (static_cast<float>(ray) / (rays - 1) - 0.5F);
    const float distance = cast_ray(solids, position, yaw + angle, range);
    for (int part = 0; part < 3; ++part) {
      const Vec3 hit = heading(angle - directions[part]) * (distance / position.z);
      room[part] = std::min(room[part], std::max(hit.x / lane_length, std::abs(hit.y) / (lane_width / 2)));
    }
  }
  return room;
}

}  // namespace tercel::sim
