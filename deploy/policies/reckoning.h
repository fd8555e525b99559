#pragma once

#include <deque>

#include "data/flight_data.h"

namespace tercel {

// Where the aircraft would be if it had obeyed every command exactly, from where it began. Drift makes this wrong over
// minutes, so it suits only memories that fade.
class DeadReckoning {
 public:
  // `delay` is how long a command takes to show in the camera's frames.
  explicit DeadReckoning(double delay) : delay_(delay) {}

  // Follows `command` up to `time`, and returns for how long that was.
  double advance(const Command& command, double time);

  double x() const { return x_; }
  double y() const { return y_; }
  double yaw() const { return yaw_; }
  // The way that the newest frame looks.
  double yaw_in_frame() const { return past_.front().yaw; }

 private:
  struct Heading {
    double time, yaw;
  };

  double delay_;
  double x_ = 0, y_ = 0, yaw_ = 0;
  std::deque<Heading> past_;
};

}  // namespace tercel
