#include "data/sim/vehicle.h"

#include <algorithm>

namespace tercel::sim {

Vehicle::Vehicle(const VehicleModel& model, Vec3 position, float yaw, Random random)
    : model_(model), random_(random), position_(position), yaw_(yaw), drift_direction_(random_.uniform(-pi, pi)) {}

void Vehicle::send(const Order& order) { in_transit_.emplace_back(time_ + model_.latency, order); }

Command Vehicle::wanted() const {
  switch (order_.kind) {
    case Order::Kind::take_off: return {.up = std::clamp(1.5F * (model_.take_off_height - position_.z), -1.0F, 1.0F)};
    case Order::Kind::land: return {.up = -0.6F};
    case Order::Kind::move: return airborne_ ? order_.command : Command{};
    default: return {};
  }
}

void Vehicle::step(float seconds) {
  for (; !in_transit_.empty() && in_transit_.front().first <= time_ + 1e-6; in_transit_.pop_front())
    order_ = in_transit_.front().second;
  time_ += seconds;

  const Command command = wanted();
  const Vec3 shortfall = Frame::at({}, yaw_).to_world({command.forward, command.left, command.up}) - velocity_;
  acceleration_ = shortfall * (1 / model_.lag);
  velocity_ = velocity_ + shortfall * (1 - std::exp(-seconds / model_.lag));
  yaw_rate_ += (command.yaw_rate - yaw_rate_) * (1 - std::exp(-seconds / model_.yaw_lag));
  drift_direction_ += 0.3F * std::sqrt(seconds) * random_.normal();
  drift_ = position_.z > 0 ? heading(drift_direction_) * model_.drift : Vec3{};
  position_ = position_ + velocity() * seconds;
  yaw_ = std::remainder(yaw_ + yaw_rate_ * seconds, 2 * pi);

  if (order_.kind == Order::Kind::take_off && position_.z > model_.take_off_height - 0.1F) airborne_ = true;
  if (position_.z <= 0) {
    position_.z = yaw_rate_ = 0;
    velocity_ = {};
    airborne_ = false;
  }
}

Frame Vehicle::camera(float tilt) const {
  constexpr float lean = 0.15F / 9.81F;
  const Vec3 push = Frame::at({}, yaw_).to_local(acceleration_);
  return Frame::at(position_, yaw_, tilt - lean * push.x, -lean * push.y);
}

Telemetry Vehicle::telemetry() const {
  return {position_.z, std::max(1 - static_cast<float>(time_) / model_.battery_seconds, 0.0F), airborne_};
}

}  // namespace tercel::sim
