#include "core/base/threads.h"

#include <omp.h>

#include <exception>

namespace tercel {

int available_threads() { return omp_get_max_threads(); }

void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  std::exception_ptr failure;
  int64_t failed_at = count;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
  for (int64_t i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (...) {
#pragma omp critical
      if (i < failed_at) {
        failed_at = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_stretches(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  parallel_for(threads, threads, [&](int64_t thread) {
    for (int64_t i = count * thread / threads; i < count * (thread + 1) / threads; ++i) work(i);
  });
}

}  // namespace tercel
