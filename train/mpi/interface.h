#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tercel {

// Where a process stands among those of its job.
struct Rank {
  int index = 0, count = 1;
  int on_machine = 0, machine_count = 1;  // the same among those of its machine
};

// What the module "mpi" offers. Every rank must make the same calls in the same order.
struct Mpi {
  Rank (*join)();
  void (*leave)();
  void (*sum)(std::span<float> values);
  // Every rank's bytes, joined in their order.
  std::string (*gather)(std::string_view bytes);
};

}  // namespace tercel
