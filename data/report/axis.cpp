#include "data/report/axis.h"

#include <algorithm>
#include <cmath>

namespace tercel {
namespace {

constexpr int most_intervals = 7;
constexpr double slack = 1e-9;  // so that rounding error adds no tick

// The round numbers ..., 0.5, 1, 2, 5, 10, ... with 1 at rung 0.
double rung_value(int rung) {
  constexpr double mantissas[] = {1, 2, 5};
  const int decade = static_cast<int>(std::floor(rung / 3.0));
  return mantissas[rung - 3 * decade] * std::pow(10.0, decade);
}

int rung_at_or_above(double value) {
  int rung = 3 * static_cast<int>(std::floor(std::log10(value)));
  while (rung_value(rung) < value * (1 - slack)) ++rung;
  return rung;
}

std::vector<double> linear_ticks(double low, double high, double least_step) {
  const double step = std::max(rung_value(rung_at_or_above((high - low) / most_intervals)), least_step);
  const auto last = static_cast<int64_t>(std::ceil(high / step - slack));
  std::vector<double> ticks;
  for (auto i = static_cast<int64_t>(std::floor(low / step + slack)); i <= last; ++i) ticks.push_back(i * step);
  return ticks;
}

std::vector<double> log_ticks(double low, double high) {
  int rung = rung_at_or_above(low * (1 + 2 * slack)) - 1;
  const int last = rung_at_or_above(high);
  int stride = 1;
  if (last - rung > most_intervals) {  // whole decades only
    rung = 3 * static_cast<int>(std::floor(rung / 3.0));
    stride = 3 * ((last - rung - 1) / (3 * most_intervals) + 1);
  }
  std::vector<double> ticks;
  for (; rung < last + stride; rung += stride) ticks.push_back(rung_value(rung));
  return ticks;
}

}  // namespace

PlotAxis::PlotAxis(std::span<const double> values, Scale scale) : log_(scale == Scale::log) {
  double low = INFINITY;
  double high = -INFINITY;
  bool whole = true;
  for (const double value : values) {
    if (!can_show(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
    whole &= value == std::floor(value);
  }
  if (low > high) low = high = 1;
  if (high - low <= 1e-6 * std::abs(high) || (!log_ && high - low < 1e-100)) {  // a flat line still needs a range
    const double margin = log_ || std::abs(high) > 1e-90 ? std::abs(high) / 10 : 1;
    low -= margin;
    high += margin;
  }
  // Over a narrow range, the round numbers of a log scale are too far apart.
  ticks_ = log_ && high > 2.5 * low ? log_ticks(low, high) : linear_ticks(low, high, whole && !log_ ? 1 : 0);
}

bool PlotAxis::can_show(double value) const {
  constexpr double limit = 1e100;  // keeps the arithmetic on ticks finite
  return value < limit && value > (log_ ? 1 / limit : -limit);
}

double PlotAxis::fraction(double value) const {
  const auto scaled = [&](double plain) { return log_ ? std::log(plain) : plain; };
  return (scaled(value) - scaled(ticks_.front())) / (scaled(ticks_.back()) - scaled(ticks_.front()));
}

}  // namespace tercel
