// PMTD-Net's outputs, flown with more care than its paper's controller takes. That one holds its line until the centre
// is blocked, so drift carries it into walls that it flies beside; and it leaves a turn as soon as the centre clears,
// which aims it at the edge of what it turned from.

#include <utility>

#include "deploy/policies/low_pass.h"
#include "deploy/policies/policy.h"

namespace tercel {
namespace {

class LanesPolicy final : public Policy {
 public:
  explicit LanesPolicy(const Config& options) : speed_(top_speed(options)), yaw_rate_(top_yaw_rate(options)) {}

  std::vector<Need> needs() const override {
    return {{"left", Head::Type::binary}, {"centre", Head::Type::binary}, {"right", Head::Type::binary}};
  }

  Command step(std::span<const float> free, const Telemetry& /*telemetry*/, double time) override {
    const double lean = free[0] - free[2];
    const float recent_lean = lean_.step(lean, time);
    if (free[1] > threshold) {
      if (turn_ != 0) last_turn_ = std::exchange(turn_, 0);
      // It bears towards one side wherever that is open, which takes it into side corridors; and changes sides now and
      // then, which takes it out of circles.
      const bool keeps_left = std::fmod(time, 2 * side_seconds) < side_seconds;
      const double bearing = curiosity * (keeps_left ? free[0] : -free[2]);
      return {static_cast<float>(speed_ * free[1]), static_cast<float>(sidestep * recent_lean), 0,
              static_cast<float>(steer * lean + bearing)};
    }
    if (turn_ == 0) {
      // Blocked again at once, it is in a corner, and turning back would trap it there.
      const bool cornered = time - last_blocked_ < cornered_within;
      turn_ = cornered ? last_turn_ : lean + recent_lean < 0 ? -1 : 1;
      turn_began_ = time;
    }
    last_blocked_ = time;
    // Gently at first, since most obstacles need only a few degrees.
    const double urgency = std::min(0.35 + (time - turn_began_), 1.0);
    return {.yaw_rate = static_cast<float>(turn_ * urgency * yaw_rate_)};
  }

 private:
  // Found by trial in the simulator. The first two are in rad/s, and the third in m/s.
  static constexpr double steer = 0.3, curiosity = 0.6, sidestep = 0.25;
  static constexpr double threshold = 0.5;
  static constexpr double cornered_within = 0.35;
  static constexpr double side_seconds = 37;

  double speed_, yaw_rate_;
  LowPass lean_{0.06};
  int turn_ = 0, last_turn_ = 1;
  double turn_began_ = 0, last_blocked_ = -cornered_within;
};

}  // namespace

std::unique_ptr<Policy> lanes_policy(const Config& options) { return std::make_unique<LanesPolicy>(options); }

}  // namespace tercel
