// Baselines that never look.

#include "core/base/random.h"
#include "deploy/policies/policy.h"

namespace tercel {
namespace {

// Flies on, with a yaw rate that is drawn anew each second.
class BlindPolicy final : public Policy {
 public:
  BlindPolicy(double speed, double yaw_rate, uint64_t seed)
      : speed_(static_cast<float>(speed)), yaw_rate_(static_cast<float>(yaw_rate)), random_(seed) {}

  Command step(std::span<const float> /*outputs*/, const Telemetry& /*telemetry*/, double time) override {
    return {.forward = speed_, .yaw_rate = random_.fork(static_cast<uint64_t>(time)).uniform(-yaw_rate_, yaw_rate_)};
  }

 private:
  float speed_, yaw_rate_;
  Random random_;
};

}  // namespace

double top_speed(const Config& options) { return options.get("speed", 0.5, {0, 20}); }
double top_yaw_rate(const Config& options) { return options.get("yaw_rate", 1.0, {0, 6}); }

std::unique_ptr<Policy> straight_policy(const Config& options) {
  return std::make_unique<BlindPolicy>(top_speed(options), 0, 0);
}

std::unique_ptr<Policy> random_policy(const Config& options, uint64_t seed) {
  return std::make_unique<BlindPolicy>(top_speed(options), top_yaw_rate(options), seed);
}

}  // namespace tercel
