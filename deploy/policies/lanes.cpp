// PMTD-Net's outputs, flown with a short memory. The paper's controller reacts to one frame at a time, so it overshoots
// a narrow gap while its turn is still on the way to the motors, and goes up and down one corridor. This one notes
// which way each frame looked, and makes for a heading that is free and leads somewhere new.

#include <numbers>

#include "deploy/policies/low_pass.h"
#include "deploy/policies/policy.h"
#include "deploy/policies/reckoning.h"
#include "deploy/policies/surroundings.h"

namespace tercel {
namespace {

double turn_between(double from, double to) { return std::remainder(to - from, 2 * std::numbers::pi); }

// Its numbers were found by search in the simulator.
class LanesPolicy final : public Policy {
 public:
  LanesPolicy(const Config& options, const Lens& lens)
      : speed_(top_speed(options)),
        yaw_rate_(top_yaw_rate(options)),
        side_bearing_(lens.side_bearing()),
        pose_(options.get("delay", 0.3, {0, 2})) {}

  std::vector<Need> needs() const override { return free_parts(); }

  Command step(std::span<const float> free, const Telemetry& telemetry, double time) override {
    const double seconds = pose_.advance(telemetry.airborne ? command_ : Command{}, time);
    remember(free, seconds, time);
    target_ = choose_heading(time);

    // Slow to start and quick to stop, and only along a line that the camera has seen.
    const double open = std::min(centre_.step(free[1], time), free[1]);
    const double aligned = std::clamp(1.5 - std::abs(turn_between(pose_.yaw_in_frame(), target_)) / 0.8, 0.0, 1.0);
    const double yaw_rate = turn_between(pose_.yaw(), target_) / std::max(turn_seconds, seconds);
    // Asking for less than it wants, while it is still faster, halves the way to a stop.
    const double wanted = speed_ * open * aligned;
    const double excess = std::max(pace_.step(command_.forward, time) - wanted, 0.0);
    command_ = {.forward = static_cast<float>(wanted - excess),
                .yaw_rate = static_cast<float>(std::clamp(yaw_rate, -yaw_rate_, yaw_rate_))};
    return command_;
  }

 private:
  static constexpr double turn_seconds = 0.17;

  // Standing still, it drifts towards walls that it cannot see. So the longer it stands, the less it cares where it
  // goes next, and the less it looks twice.
  double patience() const { return std::exp(-stuck_seconds_ / 1.5); }

  void remember(std::span<const float> free, double seconds, double time) {
    constexpr double fade_per_second = 0.16, fade_per_metre = 0.9;
    const double forward = std::max(command_.forward, 0.0F), effort = speed_ > 0 ? forward / speed_ : 0;
    stuck_seconds_ = std::clamp(stuck_seconds_ + seconds * (1 - 4 * effort), 0.0, 10.0);
    panorama_.fade(std::exp(-seconds * (patience() * fade_per_second + forward * fade_per_metre)));
    for (int part = 0; part < 3; ++part) panorama_.see(pose_.yaw_in_frame() + (1 - part) * side_bearing_, free[part]);
    trail_.visit(pose_.x(), pose_.y(), time);
  }

  double choose_heading(double time) const {
    constexpr double curiosity = 0.2, inertia = 0.17, resolve = 0.16;
    const double novelty_weight = curiosity * patience();
    double best = target_, best_score = -INFINITY;
    for (int heading = 0; heading < Panorama::headings; ++heading) {
      const double angle = Panorama::angle(heading);
      double score =
          panorama_.promise(heading) + inertia * std::cos(angle - pose_.yaw()) + resolve * std::cos(angle - target_);
      for (const double metres : {1.4, 4.0}) {
        score += novelty_weight *
                 trail_.novelty(pose_.x() + metres * std::cos(angle), pose_.y() + metres * std::sin(angle), time);
      }
      if (score <= best_score) continue;
      best_score = score;
      best = angle;
    }
    return best;
  }

  double speed_, yaw_rate_, side_bearing_;
  DeadReckoning pose_;
  Panorama panorama_;
  Trail trail_;
  LowPass centre_{0.5};
  LowPass pace_{0.125};  // its speed, which lags a command by 0.25 s
  Command command_;
  double target_ = 0, stuck_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Policy> lanes_policy(const Config& options, const Lens& lens) {
  return std::make_unique<LanesPolicy>(options, lens);
}

}  // namespace tercel
