#pragma once

#include "core/plan/plan.h"

namespace tercel {

struct ArenaSizes {
  size_t shared, local;
};

// Gives every buffer but the variables an offset, so that two overlap only if they are never alive together, and
// returns the sizes of the arenas. Inputs and constants keep their values for good, as does whatever a prepare step
// leaves for the other steps; outputs last until the next run. Freed memory waits `rest` steps for its next tenant.
ArenaSizes lay_out_arenas(std::deque<Buffer>& buffers, const std::vector<Step*>& order,
                          const std::vector<Buffer*>& outputs, int rest);

}  // namespace tercel
