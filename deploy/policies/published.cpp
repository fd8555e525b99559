// The controllers of PMTD-Net and DroNet, as published.

#include "deploy/policies/low_pass.h"
#include "deploy/policies/policy.h"

namespace tercel {
namespace {

class PmtdPolicy final : public Policy {
 public:
  explicit PmtdPolicy(const Config& options) : speed_(top_speed(options)), yaw_rate_(top_yaw_rate(options)) {}

  std::vector<Need> needs() const override { return free_parts(); }

  Command step(std::span<const float> free, const Telemetry& /*telemetry*/, double time) override {
    constexpr float threshold = 0.5;
    double openness = 0;
    if (free[1] > threshold) {
      for (const float part : free) openness += part > threshold ? part / 3 : 0;
      turn_ = 0;
    } else if (turn_ == 0) {
      // The paper chooses anew on every frame, which dithers in a corner.
      turn_ = free[0] < free[2] ? -1 : 1;
    }
    return {.forward = forward_.step(openness * speed_, time), .yaw_rate = yaw_.step(turn_ * yaw_rate_, time)};
  }

 private:
  double speed_, yaw_rate_;
  int turn_ = 0;
  LowPass forward_{0.7}, yaw_{0.7};
};

class DronetPolicy final : public Policy {
 public:
  explicit DronetPolicy(const Config& options) : speed_(top_speed(options)), yaw_rate_(top_yaw_rate(options)) {}

  std::vector<Need> needs() const override {
    return {{"steering", Head::Type::regression}, {"collision", Head::Type::binary}};
  }

  Command step(std::span<const float> outputs, const Telemetry& /*telemetry*/, double time) override {
    constexpr double critical = 0.7;
    const float forward = forward_.step((1 - outputs[1]) * speed_, time);
    // The authors feed this stop back into the filter, after which a drone can never start again.
    return {.forward = forward < (1 - critical) * speed_ ? 0 : forward,
            .yaw_rate = yaw_.step(std::clamp(outputs[0], -1.0F, 1.0F) * yaw_rate_, time)};
  }

 private:
  double speed_, yaw_rate_;
  LowPass forward_{0.3}, yaw_{0.5};
};

}  // namespace

std::unique_ptr<Policy> pmtd_policy(const Config& options) { return std::make_unique<PmtdPolicy>(options); }
std::unique_ptr<Policy> dronet_policy(const Config& options) { return std::make_unique<DronetPolicy>(options); }

}  // namespace tercel
