#pragma once

#include <span>
#include <string>
#include <vector>

namespace tercel {

// The range of one side of a plot, widened to round numbers.
class PlotAxis {
 public:
  enum class Scale { linear, log };

  // Values that cannot be shown do not count. Whole values, such as epochs, get whole ticks.
  explicit PlotAxis(std::span<const double> values, Scale scale = Scale::linear);

  // It is finite and, on a log scale, positive.
  bool can_show(double value) const;
  // From 0 at the low end to 1 at the high end.
  double fraction(double value) const;
  // Rising, from one end to the other.
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  bool log_;
  std::vector<double> ticks_;
};

}  // namespace tercel
