#pragma once

#include "core/plan/executable.h"

namespace tercel::cpu {

std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options);

// For a core with this much cache of its own. Tests give a small one, so that small graphs are cut as large ones are.
std::unique_ptr<Executable> make_executable_for_cache(const Graph& graph, const CompileOptions& options,
                                                      int64_t cache_bytes);

}  // namespace tercel::cpu
