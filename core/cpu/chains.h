#pragma once

#include "core/cpu/rounds.h"

namespace tercel::cpu {

// Steps that run depth first: each worker takes a tile of slices through all of them, and then the next. What passes
// between them stays in cache, and what no other step reads is only ever a tile in size. Memory gives one core about a
// quarter of what its caches do, so this is most of the speed of any network that is not all dense convolution.
struct Chain {
  std::vector<Step*> steps;
  int workers = 1;
  int64_t slices = 1;
  int64_t tile = 1;  // in slices
  std::vector<Round> rounds;

  // If `seconds` is given, it adds each step's time there, by step id.
  void run(int worker, const std::vector<Task>& tasks, double* seconds) const;
};

// Puts every step in a chain, alone if need be, reorders the plan to match, and makes buffers local where it can.
std::vector<Chain> form_chains(Plan& plan, const std::vector<Task>& tasks, int threads, int64_t cache_bytes);

}  // namespace tercel::cpu
