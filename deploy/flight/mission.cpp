#include "deploy/flight/mission.h"

#include "core/base/error.h"

namespace tercel {
namespace {

Rehearsal read_rehearsal(const Config& sim) {
  Rehearsal rehearsal;
  sim.choice("world", {"corridor"});
  rehearsal.walkers = sim.get("walkers", rehearsal.walkers, {0, 100});

  rehearsal.decision_seconds = sim.get("decision_seconds", rehearsal.decision_seconds, {0, 10});
  rehearsal.shuffle_frames = sim.get("shuffle_frames", rehearsal.shuffle_frames);
  rehearsal.least_speed = sim.get("least_speed", rehearsal.least_speed, {.low = 0});
  rehearsal.least_cells = sim.get("least_cells", rehearsal.least_cells, {.low = 0});
  return rehearsal;
}

}  // namespace

Mission Mission::read(const Config& config) {
  config.allow_only({"camera", "policy", "safety", "sim"});
  const Lens lens = lens_named(lens_names()[config.section("camera").choice("lens", lens_names())]);
  Mission mission{config, lens, Limits::read(config.section("safety")), read_rehearsal(config.section("sim"))};
  // Every policy has these, so that changing its type alone is enough.
  top_speed(config.section("policy"));
  top_yaw_rate(config.section("policy"));
  mission.make_policy(0);
  config.refuse_unknown_keys();
  return mission;
}

void Mission::expect_fit(const Model& model) const {
  const double aspect = static_cast<double>(lens.width) / lens.height;
  if (model.frame_aspect == 0 || std::abs(model.frame_aspect / aspect - 1) < 0.05) return;
  config.section("camera").fail(
      "lens", fmt::format("its frames are {:.2f} times as wide as high, and the model learnt from frames of {:.2f}",
                          aspect, model.frame_aspect));
}

std::string Mission::policy_name() const {
  const Config policy = config.section("policy");
  policy.require<std::string>("type");
  const std::vector<std::string> names{"lanes", "pmtd", "dronet", "straight", "random", "expert"};
  return names[policy.choice("type", names)];
}

std::unique_ptr<Policy> Mission::make_policy(uint64_t seed) const {
  const Config options = config.section("policy");
  const std::string name = policy_name();
  if (name == "lanes") return lanes_policy(options, lens);
  if (name == "pmtd") return pmtd_policy(options);
  if (name == "dronet") return dronet_policy(options);
  if (name == "straight") return straight_policy(options);
  return name == "random" ? random_policy(options, seed) : nullptr;
}

}  // namespace tercel
