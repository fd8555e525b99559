#pragma once

#include <cstdint>
#include <functional>

namespace tercel {

// The cores that this process may use.
int available_threads();

// Calls work(i) for i in [0, count) on the threads that also run the kernels, so loading and computing never
// compete. If calls throw, the exception of the lowest index is thrown again here.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work);
// The same for very many short calls: each thread takes one stretch of them.
void parallel_stretches(int64_t count, int threads, const std::function<void(int64_t)>& work);

}  // namespace tercel
