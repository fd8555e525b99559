#pragma once

#include "tests/support/op_cases.h"

namespace tercel::cuda {

// The op table, and cases for the paths that only the GPU's steps have.
const std::vector<OpCase>& gpu_op_cases();
const OpCase& gpu_op_case(std::string_view name);

// The case and options for one seed of the table: half in training, and a sixth unfused.
struct Trial {
  Trial(const OpCase& op_case, uint64_t seed);

  CompileOptions options;
  Sketch sketch;
};

}  // namespace tercel::cuda
