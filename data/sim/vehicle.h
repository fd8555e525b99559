#pragma once

#include <deque>

#include "core/base/random.h"
#include "data/flight_data.h"
#include "data/sim/geometry.h"

namespace tercel::sim {

struct VehicleModel {
  float radius = 0.175F;
  float latency = 0.1F;  // from an order to the start of its effect
  float lag = 0.25F;     // the time constants of its speed and of its yaw rate
  float yaw_lag = 0.1F;
  float drift = 0.05F;  // in metres a second, in a direction that wanders
  float take_off_height = 1.15F;
  float battery_seconds = 1500;
};

// A multirotor whose own autopilot holds the speeds that it is given, imperfectly.
class Vehicle {
 public:
  Vehicle(const VehicleModel& model, Vec3 position, float yaw, Random random);

  void send(const Order& order);
  void step(float seconds);

  const VehicleModel& model() const { return model_; }
  Vec3 position() const { return position_; }
  float yaw() const { return yaw_; }
  Vec3 velocity() const { return velocity_ + drift_; }
  float yaw_rate() const { return yaw_rate_; }
  // It leans into its acceleration; a stabilised camera shows a little of that.
  Frame camera(float tilt) const;
  Telemetry telemetry() const;

 private:
  Command wanted() const;

  VehicleModel model_;
  Random random_;
  std::deque<std::pair<double, Order>> in_transit_;  // with the time that each arrives
  Order order_;
  double time_ = 0;
  bool airborne_ = false;
  Vec3 position_, velocity_, acceleration_, drift_;
  float yaw_, yaw_rate_ = 0, drift_direction_;
};

}  // namespace tercel::sim
