#include "deploy/policies/reckoning.h"

#include <cmath>

namespace tercel {

double DeadReckoning::advance(const Command& command, double time) {
  const double seconds = past_.empty() ? 0 : time - past_.back().time;
  x_ += seconds * (command.forward * std::cos(yaw_) - command.left * std::sin(yaw_));
  y_ += seconds * (command.forward * std::sin(yaw_) + command.left * std::cos(yaw_));
  yaw_ += seconds * command.yaw_rate;
  past_.push_back({time, yaw_});
  const auto error = [&](const Heading& heading) { return std::abs(time - delay_ - heading.time); };
  while (past_.size() > 1 && error(past_[1]) <= error(past_[0])) past_.pop_front();
  return seconds;
}

}  // namespace tercel
