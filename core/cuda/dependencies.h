#pragma once

#include <span>

#include "core/plan/plan.h"

namespace tercel::cuda {

// The memory that a piece of work touches.
struct Footprint {
  using Bytes = std::span<const std::byte>;
  std::vector<Bytes> reads, writes;
};

// For a step whose buffers have their memory.
Footprint footprint_of(const Step& step);

// For each piece of work, the earlier ones that it must wait for, less those that it waits for through another. Any
// order that honours these gives what the listed order gives. Addresses decide it, so memory that is reused and
// variables that are written in place need no rules of their own.
std::vector<std::vector<int>> find_dependencies(const std::vector<Footprint>& work);

}  // namespace tercel::cuda
