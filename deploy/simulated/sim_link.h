#pragma once

#include <mutex>
#include <set>

#include "data/sim/camera.h"
#include "data/sim/corridor/corridor.h"
#include "data/sim/vehicle.h"
#include "deploy/flight/link.h"
#include "deploy/flight/mission.h"

namespace tercel {

// What truly happened between the end of the take-off and the order to land. No policy sees it.
struct Track {
  struct Point {
    double time;
    sim::Vec3 position;
    float speed, yaw_rate;
  };

  std::vector<Point> points;  // ten a second
  double seconds = 0;
  double distance = 0;                         // over the ground
  std::set<std::pair<int, int>> cells;         // of one square metre
  sim::Category hit = sim::Category::nothing;  // at any time, the landing included
};

// The simulator as an aircraft, with a camera of 30 frames a second. It starts at a junction, facing down a corridor.
class SimLink final : public Link {
 public:
  SimLink(const Mission& mission, uint64_t seed);

  std::optional<Telemetry> poll(double now) override;
  void send(const Order& order) override;
  std::optional<double> frame_time() const override { return frame_time_; }
  // A frame is rendered only when it is asked for.
  ImageView frame() override;
  bool ended() const override { return track_.hit != sim::Category::nothing; }

  // It must not outlive the link.
  std::unique_ptr<Policy> expert(double speed, double yaw_rate);
  const Track& track() const { return track_; }

 private:
  void step();

  bool shuffles_;
  Random random_;
  sim::Corridor corridor_;
  sim::Vehicle vehicle_;
  sim::Camera camera_;
  std::mutex mutex_;  // for the expert, which decides on another thread in real time
  int64_t steps_ = 0, frames_ = 0;
  double frame_time_ = 0;
  sim::Frame eye_;
  bool under_way_ = false;
  Track track_;
};

}  // namespace tercel
