#pragma once

#include <cmath>
#include <optional>

namespace tercel {

// The papers' filter, value = (1 - gain) * value + gain * target, which they run at 30 Hz. Here it goes by measured
// time, so it acts the same at any frame rate.
class LowPass {
 public:
  explicit LowPass(double gain) : gain_(gain) {}

  float step(double target, double time) {
    constexpr double papers_rate = 30;
    const double steps = last_time_ ? (time - *last_time_) * papers_rate : 1;
    last_time_ = time;
    value_ = target + (value_ - target) * std::pow(1 - gain_, steps);
    return static_cast<float>(value_);
  }

 private:
  double gain_;
  double value_ = 0;
  std::optional<double> last_time_;
};

}  // namespace tercel
