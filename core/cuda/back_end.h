#pragma once

#include "core/plan/executable.h"

namespace tercel::cuda {

// What libtercel_cuda.so offers.
struct BackEnd {
  // Throws an InputError unless there is a GPU that it can use.
  void (*expect_gpu)();
  MakeExecutable make_executable;
};

// Throws an InputError that names what is missing: the driver, the module, one of its libraries, or a GPU.
const BackEnd& back_end();

}  // namespace tercel::cuda
