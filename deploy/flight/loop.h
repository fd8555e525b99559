#pragma once

#include "deploy/flight/autopilot.h"
#include "deploy/flight/link.h"
#include "deploy/flight/pace.h"

namespace tercel {

// One decision, and what was sent as it arrived. The views last only for the call that they are passed to.
struct Moment {
  double time = 0;
  double frame_time = 0;
  ImageView frame;  // with no pixels if nobody looked
  std::span<const float> outputs;
  Telemetry telemetry;
  FlightState state = FlightState::waiting;
  Order order;
};

// None of these may wait or throw. Any may be empty.
struct FlightHooks {
  std::function<std::optional<PilotInput>()> pilot;
  std::function<void(const Moment&)> on_moment;
  std::function<void(FlightState, Fault)> on_state;
  bool wants_frames = false;  // even when the policy is blind
};

// camera -> newest frame -> predictor -> policy => safety -> link, from take-off to landing. Returns why it ended.
Fault fly(Link& link, Autopilot& autopilot, const Limits& limits, std::unique_ptr<Pace> pace, const FlightHooks& hooks);

}  // namespace tercel
