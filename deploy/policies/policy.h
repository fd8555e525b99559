#pragma once

#include <memory>

#include "core/base/config.h"
#include "core/io/model.h"
#include "data/flight_data.h"
#include "data/image/lens.h"

namespace tercel {

// A label that a policy reads from the model.
struct Need {
  std::string label;
  Head::Type type;
};

// PMTD-Net's outputs.
inline std::vector<Need> free_parts() {
  return {{"left", Head::Type::binary}, {"centre", Head::Type::binary}, {"right", Head::Type::binary}};
}

// A deterministic state machine, with no input or output of its own and no clock.
class Policy {
 public:
  virtual ~Policy() = default;

  // None for a policy that flies blind.
  virtual std::vector<Need> needs() const { return {}; }
  // `outputs` follows `needs`. `time` is in seconds, and never goes back.
  virtual Command step(std::span<const float> outputs, const Telemetry& telemetry, double time) = 0;
};

// Each reads the mission's `policy` section.
std::unique_ptr<Policy> pmtd_policy(const Config& options);
std::unique_ptr<Policy> dronet_policy(const Config& options);
std::unique_ptr<Policy> lanes_policy(const Config& options, const Lens& lens);
std::unique_ptr<Policy> straight_policy(const Config& options);
std::unique_ptr<Policy> random_policy(const Config& options, uint64_t seed);

// Every policy has these two.
double top_speed(const Config& options);
double top_yaw_rate(const Config& options);

}  // namespace tercel
