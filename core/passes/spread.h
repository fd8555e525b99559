#pragma once

#include <optional>

#include "core/base/portable.h"
#include "core/graph/shape.h"

namespace tercel {

// A broadcast along one run of adjacent axes: the large tensor is [outer, repeat, period], the small [outer, period].
struct Spread {
  int outer = 1;
  int repeat = 1;
  int period = 1;

  TERCEL_PORTABLE int source(int index) const {
    return repeat == 1 ? index : index / (repeat * period) * period + index % period;
  }
};

// Empty when `small` repeats along several runs of axes.
std::optional<Spread> find_spread(const Shape& small, const Shape& large);
// For graphs that have been legalised.
Spread spread_of(const Shape& small, const Shape& large);

}  // namespace tercel
