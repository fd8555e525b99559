#pragma once

#include "core/cpu/task.h"

namespace tercel::cpu {

// One of `count` equal pieces of a tile.
struct Piece {
  int index = 0, count = 1;
};

// Calls that together touch little enough to stay in cache. A chain takes each tile through the same rounds, and
// fetches the memory of one during the one before.
struct Round {
  static constexpr size_t most_fetched = 16;

  std::vector<std::pair<const Step*, Piece>> calls;
  std::vector<std::pair<const Buffer*, Piece>> fetched;  // what the chain first touches here, to read or to write
};

// For tiles of `tile` slices out of `slices`. Where even one sample overflows the cache, steps that allow it take
// turns down its rows, each far enough behind those that it depends on. They are marked as `interleaved`.
std::vector<Round> plan_rounds(const std::vector<Step*>& steps, const std::vector<Task>& tasks, int64_t slices,
                               int64_t tile, int64_t cache_bytes);

}  // namespace tercel::cpu
