#pragma once

#include "core/plan/plan.h"

namespace tercel {

// Gives every buffer but the variables an offset, so that two overlap only if they are never alive together, and
// returns the size of the arena. Inputs and constants keep their values for good, as does whatever a prepare step
// leaves for the other steps; outputs last until the next run. Freed memory waits `rest` steps for its next tenant.
size_t lay_out_arena(std::deque<Buffer>& buffers, const std::vector<Step*>& order, const std::vector<Buffer*>& outputs,
                     int rest);

}  // namespace tercel
