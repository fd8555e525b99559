#include "core/base/threads.h"

#include <omp.h>

#include <atomic>
#include <exception>
#include <mutex>

#include "core/base/crew.h"

namespace tercel {

int available_threads() { return omp_get_max_threads(); }

void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  std::exception_ptr failure;
  int64_t failed_at = count;
  std::mutex mutex;
  std::atomic<int64_t> next = 0;
  const auto take_calls = [&](int /*thread*/) {
    for (int64_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (i > failed_at) continue;
        failed_at = i;
        failure = std::current_exception();
      }
    }
  };
  if (threads <= 0) threads = available_threads();
  // By reference, so that nothing is allocated.
  work_together(count > 1 ? threads : 1, std::ref(take_calls));
  if (failure) std::rethrow_exception(failure);
}

void parallel_stretches(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  parallel_for(threads, threads, [&](int64_t thread) {
    for (int64_t i = count * thread / threads; i < count * (thread + 1) / threads; ++i) work(i);
  });
}

}  // namespace tercel
