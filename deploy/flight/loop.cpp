#include "deploy/flight/loop.h"

#include <utility>

namespace tercel {

Fault fly(Link& link, Autopilot& autopilot, const Limits& limits, std::unique_ptr<Pace> pace,
          const FlightHooks& hooks) {
  Safety safety(limits);
  FlightState state = safety.state();
  Telemetry telemetry;
  ImageView frame;
  std::optional<double> last_used;
  bool deciding = false;

  while (state != FlightState::landed && !link.ended()) {
    const double now = pace->wait();
    if (const std::optional<Telemetry> news = link.poll(now)) safety.on_telemetry(telemetry = *news, now);
    const std::optional<double> newest = link.frame_time();
    if (newest) safety.on_frame(*newest);
    if (const auto input = hooks.pilot ? hooks.pilot() : std::nullopt) safety.on_pilot(*input, now);
    const std::optional<Decision> decision = pace->take();
    if (decision) safety.on_decision(*decision, now);

    const Order order = safety.step(now);
    link.send(order);

    if (std::exchange(state, safety.state()) != safety.state() && hooks.on_state) hooks.on_state(state, safety.fault());
    if (decision && hooks.on_moment)
      hooks.on_moment({now, decision->frame_time, frame, autopilot.outputs(), telemetry, state, order});
    deciding = deciding && !decision;
    if (deciding || !newest || newest == last_used) continue;
    if (autopilot.looks() || hooks.wants_frames) frame = link.frame();
    pace->start([&autopilot, frame, time = *newest, telemetry] { return autopilot.decide(frame, time, telemetry); });
    last_used = newest;
    deciding = true;
  }
  // Here, and not at some time after the return, since a decision under way still reads the link's frame.
  pace.reset();
  return safety.fault();
}

}  // namespace tercel
