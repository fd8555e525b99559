#pragma once

#include <optional>

#include "data/flight_data.h"
#include "data/image/image.h"

namespace tercel {

// An aircraft and its camera. No call may wait. Times are seconds on the flight loop's clock.
class Link {
 public:
  virtual ~Link() = default;

  // Takes in whatever has arrived by `now`, and gives the telemetry if there is any new.
  virtual std::optional<Telemetry> poll(double now) = 0;
  virtual void send(const Order& order) = 0;

  // When the newest frame arrived. Older ones are gone: frames never queue.
  virtual std::optional<double> frame_time() const = 0;
  // That frame. It stays as it is until the next call.
  virtual ImageView frame() = 0;

  // Whether the flight cannot go on, as after a simulated collision.
  virtual bool ended() const { return false; }
};

}  // namespace tercel
