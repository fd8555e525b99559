#include "core/cpu/task_list.h"

#include <omp.h>

#include <thread>
#include <utility>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/base/crew.h"

namespace tercel::cpu {
namespace {

// Optimiser moments decay into denormal numbers, on which many x86 cores are a hundred times slower.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

void TaskList::add(int workers, std::function<void(int share)> work) {
  entries_.push_back({workers, std::move(work), shares_, std::make_unique<Counter[]>(workers)});
  shares_ += workers;
  // Starts the threads now, so that no run has to.
  if (workers > team_) work_together(workers, [](int) {});
  team_ = std::max(team_, workers);
}

void TaskList::run(double* clock) {
  ++run_;
  done_.value = 0;
  work_together(team_, [this, clock](int thread) { run_as(thread, clock); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void TaskList::run_as(int thread, double* clock) {
  [[maybe_unused]] const FlushDenormals flush;
  for (const Entry& entry : entries_) {
    const int workers = entry.workers;
    if (thread >= workers) continue;
    wait_for(entry.shares_before);
    if (clock && thread == 0) *clock++ = omp_get_wtime();
    for (int i = 0; i < workers; ++i) do_share(entry, (thread + i) % workers);
  }
  wait_for(shares_);
  if (clock && thread == 0) *clock = omp_get_wtime();
}

void TaskList::do_share(const Entry& entry, int share) {
  std::atomic<uint64_t>& claim = entry.claimed_in[share].value;
  if (claim.load(std::memory_order_relaxed) == run_ || claim.exchange(run_) == run_) return;
  try {
    entry.work(share);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
  done_.value.fetch_add(1, std::memory_order_release);
}

void TaskList::wait_for(uint64_t shares) const {
  // Some microseconds: longer than a balanced task leaves a thread waiting.
  constexpr int patient_spins = 20'000;
  for (int spins = 0; done_.value.load(std::memory_order_acquire) < shares;) {
    if (spins < patient_spins) {
      ++spins;
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace tercel::cpu
