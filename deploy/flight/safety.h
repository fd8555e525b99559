#pragma once

#include <limits>
#include <optional>

#include "core/base/config.h"
#include "data/flight_data.h"

// The one state machine between whoever wants to move the aircraft and the link. It is handed the time, in seconds, and
// has no input or output of its own. docs/flight.md has its table from fault to response.

namespace tercel {

// What the autopilot made of one frame.
struct Decision {
  double frame_time = 0;
  Command command;
  bool valid = true;
  std::optional<uint64_t> picture;  // a hash of what it saw, if it looked
};

struct PilotInput {
  enum class Kind : uint8_t { move, land, resume };

  Kind kind = Kind::move;
  Command command;
};

// The mission's `safety` section.
struct Limits {
  double command_expiry = 0.25;
  double video_timeout = 0.5;
  double frozen_timeout = 1;
  double inference_timeout = 0.5;
  double link_timeout = 1;
  double hold_seconds = 5;  // how long a fault is held before landing
  double low_battery = 0.2;
  double ceiling = 2;
  double seconds = 300;  // from the end of the take-off

  static Limits read(const Config& safety);
};

enum class FlightState : uint8_t { waiting, taking_off, autonomous, holding, manual, landing, landed };
enum class Fault : uint8_t {
  none,
  lost_link,
  stale_video,
  stalled_inference,
  bad_outputs,
  frozen_video,
  low_battery,
  time_limit,
  failed_take_off,
  pilot
};
const char* to_string(FlightState state);
const char* to_string(Fault fault);

class Safety {
 public:
  explicit Safety(const Limits& limits) : limits_(limits) {}

  void on_telemetry(const Telemetry& telemetry, double now);
  void on_frame(double time) { frame_time_ = time; }
  void on_decision(const Decision& decision, double now);
  void on_pilot(const PilotInput& input, double now);
  // What to send now. It takes off once the link, the video and the autopilot have all stayed sound.
  Order step(double now);

  FlightState state() const { return state_; }
  // Why it holds or lands, or never took off.
  Fault fault() const { return fault_; }

 private:
  static constexpr double never = -std::numeric_limits<double>::infinity();

  Fault find_fault(double now) const;
  Fault reason_to_land(double now) const;
  void wait_to_take_off(Fault obstacle, double now);
  void advance(double now);
  void enter(FlightState state, Fault fault, double now);
  Order move(Command command, double age) const;

  Limits limits_;
  FlightState state_ = FlightState::waiting;
  Fault fault_ = Fault::none;
  double entered_ = 0, sound_since_ = 0, take_off_began_ = 0;
  std::optional<double> airborne_since_;
  Telemetry telemetry_;
  Decision decision_{.frame_time = never};
  Command pilot_;
  double telemetry_time_ = never, frame_time_ = never, decision_time_ = never, pilot_time_ = never,
         picture_changed_ = never;
};

}  // namespace tercel
