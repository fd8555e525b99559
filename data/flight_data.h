#pragma once

namespace tercel {

// Speeds in the body's frame, in metres and radians a second. The yaw rate is counter-clockwise. All zero is a hover.
struct Command {
  float forward = 0, left = 0, up = 0, yaw_rate = 0;

  bool operator==(const Command&) const = default;
};

// What an aircraft is told to do.
struct Order {
  enum class Kind : unsigned char { idle, take_off, move, land };

  Kind kind = Kind::idle;
  Command command;  // for `move`
};

// What an aircraft says of itself.
struct Telemetry {
  float height = 0;       // in metres, above where it took off
  float battery = 1;      // from 0 to 1
  bool airborne = false;  // from the end of its take-off until it is down again
};

}  // namespace tercel
