#pragma once

#include "deploy/flight/safety.h"
#include "deploy/policies/policy.h"

namespace tercel {

// The mission's `sim` section: where it is rehearsed, and what counts as success there.
struct Rehearsal {
  int walkers = 5;

  double decision_seconds = 0.1;
  bool shuffle_frames = false;  // shows views from elsewhere in the world, to prove that a policy uses its camera
  double least_speed = 0.5;
  int least_cells = 50;
};

// A mission file, read and checked.
struct Mission {
  Config config;
  Lens lens;
  Limits limits;
  Rehearsal rehearsal;

  static Mission read(const Config& config);

  std::string policy_name() const;
  // Null for "expert", which only a simulator can supply.
  std::unique_ptr<Policy> make_policy(uint64_t seed) const;
  double speed() const { return top_speed(config.section("policy")); }
  double yaw_rate() const { return top_yaw_rate(config.section("policy")); }
  // Refuses a model that learnt from frames of another shape than the camera gives.
  void expect_fit(const Model& model) const;
};

}  // namespace tercel
