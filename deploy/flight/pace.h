#pragma once

#include <functional>
#include <memory>

#include "deploy/flight/safety.h"

namespace tercel {

// The flight loop's clock, and the place where one decision at a time is worked out.
class Pace {
 public:
  // The most that the loop waits between two orders.
  static constexpr double tick = 0.01;

  virtual ~Pace() = default;

  // Waits for the next tick, or for a decision if that comes first. Returns the seconds since the first call.
  virtual double wait() = 0;
  // Only when the last decision has been taken.
  virtual void start(std::function<Decision()> decide) = 0;
  virtual std::optional<Decision> take() = 0;
};

// As fast as it can, and the same on every run. A decision counts as taking `decision_seconds`.
std::unique_ptr<Pace> stepped_pace(double decision_seconds);
// By the wall clock, with decisions on a thread of their own, so that a stall there never stops the loop.
std::unique_ptr<Pace> real_pace();

}  // namespace tercel
