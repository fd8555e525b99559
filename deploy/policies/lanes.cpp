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
  explicit LanesPolicy(const Config& options)
      : speed_(top_speed(options)),
        yaw_rate_(top_yaw_rate(options)),
        steer_(options.get("steer", 0.2, {0, 5})),
        sidestep_(options.get("sidestep", 0.15, {0, 1})),
        threshold_(options.get("threshold", 0.7, {0, 1})) {}

  std::vector<Need> needs() const override {
    return {{"left", Head::Type::binary}, {"centre", Head::Type::binary}, {"right", Head::Type::binary}};
  }

  Command step(std::span<const float> free, const Telemetry& /*telemetry*/, double time) override {
    const double lean = free[0] - free[2];
    const float recent_lean = lean_.step(lean, time);
    if (free[1] > threshold_) {
      if (turn_ != 0) last_turn_ = std::exchange(turn_, 0);
      return {static_cast<float>(speed_ * free[1]), static_cast<float>(sidestep_ * recent_lean), 0,
              static_cast<float>(steer_ * lean)};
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
  static constexpr double cornered_within = 0.35;

  double speed_, yaw_rate_, steer_, sidestep_, threshold_;
  LowPass lean_{0.06};
  int turn_ = 0, last_turn_ = 1;
  double turn_began_ = 0, last_blocked_ = -cornered_within;
};

}  // namespace

std::unique_ptr<Policy> lanes_policy(const Config& options) { return std::make_unique<LanesPolicy>(options); }

}  // namespace tercel
