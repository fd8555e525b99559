#include "deploy/flight/safety.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tercel {
namespace {

constexpr double patience = 15;  // for everything to be ready, for a take-off, and for a landing
constexpr float sink_rate = 0.3F;

bool is_finite(const Command& command) {
  return std::isfinite(command.forward + command.left + command.up + command.yaw_rate);
}

}  // namespace

const char* to_string(FlightState state) {
  return std::array{"waiting", "taking off", "autonomous", "holding", "manual", "landing", "landed"}.at(
      static_cast<size_t>(state));
}

const char* to_string(Fault fault) {
  return std::array{"none",         "lost link",   "stale video", "stalled inference", "bad outputs",
                    "frozen video", "low battery", "time limit",  "failed take-off",   "pilot"}
      .at(static_cast<size_t>(fault));
}

Limits Limits::read(const Config& safety) {
  constexpr Range timeout{0.01, 10};
  Limits limits;
  limits.command_expiry = safety.get("command_expiry", limits.command_expiry, timeout);
  limits.video_timeout = safety.get("video_timeout", limits.video_timeout, timeout);
  limits.frozen_timeout = safety.get("frozen_timeout", limits.frozen_timeout, timeout);
  limits.inference_timeout = safety.get("inference_timeout", limits.inference_timeout, timeout);
  limits.link_timeout = safety.get("link_timeout", limits.link_timeout, timeout);
  limits.hold_seconds = safety.get("hold_seconds", limits.hold_seconds, {.low = 0});
  limits.low_battery = safety.get("low_battery", limits.low_battery, {0, 1});
  limits.ceiling = safety.get("ceiling", limits.ceiling, {.low = 1.5});  // above any take-off
  limits.seconds = safety.get("seconds", limits.seconds, {1, 86400});
  return limits;
}

void Safety::on_telemetry(const Telemetry& telemetry, double now) {
  telemetry_ = telemetry;
  telemetry_time_ = now;
}

void Safety::on_decision(const Decision& decision, double now) {
  if (!decision.picture || decision.picture != decision_.picture) picture_changed_ = now;
  decision_ = decision;
  decision_.valid = decision.valid && is_finite(decision.command);
  decision_time_ = now;
}

void Safety::on_pilot(const PilotInput& input, double now) {
  using enum FlightState;
  if (state_ == landing || state_ == landed) return;
  if (input.kind == PilotInput::Kind::land) return enter(state_ == waiting ? landed : landing, Fault::pilot, now);
  if (state_ == waiting) return;
  if (input.kind == PilotInput::Kind::move) {
    pilot_ = is_finite(input.command) ? input.command : Command{};
    pilot_time_ = now;
    if (state_ != manual) enter(manual, Fault::pilot, now);
  } else if (airborne_since_ && find_fault(now) == Fault::none) {
    enter(autonomous, Fault::none, now);
  }
}

// In order of cause: with no link there is no video, and with no video there are no decisions.
Fault Safety::find_fault(double now) const {
  if (now - telemetry_time_ > limits_.link_timeout) return Fault::lost_link;
  if (now - frame_time_ > limits_.video_timeout) return Fault::stale_video;
  // By the frame's time, so that a decision which arrives late does not count as fresh.
  if (frame_time_ - decision_.frame_time > limits_.inference_timeout) return Fault::stalled_inference;
  if (!decision_.valid) return Fault::bad_outputs;
  if (decision_time_ - picture_changed_ > limits_.frozen_timeout) return Fault::frozen_video;
  return Fault::none;
}

// These hold whoever is flying.
Fault Safety::reason_to_land(double now) const {
  if (!(telemetry_.battery >= limits_.low_battery)) return Fault::low_battery;
  if (airborne_since_ && now - *airborne_since_ >= limits_.seconds) return Fault::time_limit;
  if (now - telemetry_time_ > limits_.link_timeout + limits_.hold_seconds) return Fault::lost_link;
  return Fault::none;
}

void Safety::enter(FlightState state, Fault fault, double now) {
  state_ = state;
  fault_ = fault;
  entered_ = now;
}

// Frozen video and a slow model show only over time, so all must stay sound for a while.
void Safety::wait_to_take_off(Fault obstacle, double now) {
  if (obstacle != Fault::none) {
    fault_ = obstacle;
    sound_since_ = now;
  }
  const double proof = limits_.frozen_timeout + limits_.inference_timeout;
  if (now - sound_since_ > proof) {
    take_off_began_ = now;
    enter(FlightState::taking_off, Fault::none, now);
  } else if (now - entered_ > patience + proof) {
    enter(FlightState::landed, fault_, now);
  }
}

void Safety::advance(double now) {
  using enum FlightState;
  const double spent = now - entered_;
  const Fault fault = find_fault(now), must_land = reason_to_land(now);
  if (telemetry_.airborne && !airborne_since_) airborne_since_ = now;
  if (state_ == waiting) {
    wait_to_take_off(fault != Fault::none ? fault : must_land, now);
  } else if (state_ == landing) {
    // A take-off that was cut short never reported being airborne.
    const bool down = !telemetry_.airborne && telemetry_.height < 0.05F && spent > 1 && telemetry_time_ > entered_;
    if (down || spent > patience + telemetry_.height / sink_rate) enter(landed, fault_, now);
  } else if (state_ != landed && must_land != Fault::none) {
    enter(landing, must_land, now);
  } else if (state_ != landed && !airborne_since_) {
    if (now - take_off_began_ > patience) enter(landing, Fault::failed_take_off, now);
  } else if (state_ == taking_off || (state_ == autonomous && fault != Fault::none)) {
    enter(fault == Fault::none ? autonomous : holding, fault, now);
  } else if (state_ == holding && spent >= limits_.hold_seconds) {
    enter(landing, fault_, now);
  }
}

Order Safety::move(Command command, double age) const {
  if (age > limits_.command_expiry) command = {};
  if (telemetry_.height > limits_.ceiling) command.up = std::min(command.up, -sink_rate);
  return {Order::Kind::move, command};
}

Order Safety::step(double now) {
  advance(now);
  switch (state_) {
    case FlightState::taking_off: return {Order::Kind::take_off};
    case FlightState::autonomous: return move(decision_.command, now - decision_time_);
    case FlightState::holding: return move({}, 0);
    // An aircraft takes no other order until its take-off has ended.
    case FlightState::manual: return airborne_since_ ? move(pilot_, now - pilot_time_) : Order{Order::Kind::take_off};
    case FlightState::landing: return {Order::Kind::land};
    default: return {};
  }
}

}  // namespace tercel
