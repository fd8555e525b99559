#include "core/base/crew.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace tercel {
namespace {

thread_local bool is_working = false;

class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() {
    dismissed_ = true;
    turn_ += 2;
    turn_.notify_all();
  }

  void run(int threads, const std::function<void(int)>& work) {
    for (auto index = static_cast<int>(helpers_.size()) + 1; index < threads; ++index)
      helpers_.emplace_back([this, index] { help(index); });
    work_ = &work;
    threads_ = threads;
    ++turn_;
    turn_.notify_all();
    is_working = true;
    work(0);
    is_working = false;
    ++turn_;
    while (!spin_until([&] { return at_work_ == 0; })) at_work_.wait(std::max(at_work_.load(), 1));
  }

 private:
  // For some ten times what it takes to be woken, which at 30 frames a second is 1.5% of a core.
  template <class Condition>
  static bool spin_until(const Condition& holds) {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + std::chrono::microseconds(500); !holds();) {
      if (Clock::now() > end) return false;
    }
    return true;
  }

  void help(int index) {
    is_working = true;
    for (unsigned seen = 0; !dismissed_;) {
      if (!spin_until([&] { return turn_ != seen; })) turn_.wait(seen);
      seen = turn_;
      if (seen % 2 == 0) continue;
      // It signs in before it looks again, so that the caller either waits for it or has shut it out.
      ++at_work_;
      if (turn_ == seen && index < threads_) (*work_)(index);
      --at_work_;
      at_work_.notify_one();
    }
  }

  std::atomic<unsigned> turn_ = 0;  // odd while there is work
  std::atomic<int> at_work_ = 0;
  std::atomic<bool> dismissed_ = false;
  const std::function<void(int)>* work_ = nullptr;
  int threads_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace

void work_together(int threads, const std::function<void(int thread)>& work) {
  if (threads <= 1 || is_working) return work(0);
  thread_local Crew crew;
  crew.run(threads, work);
}

}  // namespace tercel
