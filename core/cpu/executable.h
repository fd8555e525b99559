#pragma once

#include "core/plan/executable.h"

namespace tercel::cpu {

std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options);

}  // namespace tercel::cpu
