#include "data/sim/expert.h"

namespace tercel::sim {

Command expert_command(const World& world, Vec3 position, float yaw, float speed) {
  constexpr float range = 3, body = 0.3F, comfort = 0.6F;
  std::vector<Solid> solids = world.solids_near(position, range + body);

  // Away from whatever is close.
  Vec3 push;
  for (Solid& solid : solids) {
    const float distance = solid.distance(position);
    const Vec3 away{solid.distance(position + Vec3{0.01F, 0}) - distance,
                    solid.distance(position + Vec3{0, 0.01F}) - distance};
    push = push + away * (100 * std::max(comfort - distance, 0.0F));
    solid.rounding += std::min(body, distance - 0.02F);
  }
  push = Frame::at({}, yaw).to_local(push);

  // With nothing open ahead it turns left, always, and so never dithers.
  float best_turn = pi / 2, best_score = 0.8F;
  for (int i = -8; i <= 8; ++i) {
    const float turn = radians(10) * static_cast<float>(i);
    const float score = cast_ray(solids, position, yaw + turn, range) - 0.9F * std::abs(turn);
    if (score <= best_score) continue;
    best_score = score;
    best_turn = turn;
  }
  const float ahead = std::clamp((cast_ray(solids, position, yaw, range) - 0.3F) / 1.2F, 0.0F, 1.0F);
  return {speed * ahead + push.x, 1.5F * push.y, 0, std::clamp(2.5F * best_turn, -expert_yaw_rate, expert_yaw_rate)};
}

}  // namespace tercel::sim
