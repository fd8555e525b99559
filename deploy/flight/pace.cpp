#include "deploy/flight/pace.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace tercel {
namespace {

class SteppedPace final : public Pace {
 public:
  explicit SteppedPace(double decision_seconds)
      : decision_ticks_(static_cast<int64_t>(decision_seconds / tick + 0.999)) {}

  double wait() override { return static_cast<double>(++ticks_) * tick; }
  void start(std::function<Decision()> decide) override {
    decision_ = decide();
    ready_at_ = ticks_ + decision_ticks_;
  }
  std::optional<Decision> take() override { return ticks_ >= ready_at_ ? std::exchange(decision_, {}) : std::nullopt; }

 private:
  int64_t decision_ticks_;
  int64_t ticks_ = -1, ready_at_ = 0;
  std::optional<Decision> decision_;
};

class RealPace final : public Pace {
 public:
  double wait() override {
    std::unique_lock lock(mutex_);
    if (!started_) started_ = Clock::now();
    changed_.wait_for(lock, std::chrono::duration<double>(tick), [&] { return decision_.has_value(); });
    return std::chrono::duration<double>(Clock::now() - *started_).count();
  }

  void start(std::function<Decision()> decide) override {
    const std::scoped_lock lock(mutex_);
    job_ = std::move(decide);
    changed_.notify_all();
  }

  std::optional<Decision> take() override {
    const std::scoped_lock lock(mutex_);
    return std::exchange(decision_, {});
  }

 private:
  using Clock = std::chrono::steady_clock;

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return job_ != nullptr; })) {
      const std::function<Decision()> job = std::exchange(job_, nullptr);
      lock.unlock();
      const Decision decision = job();
      lock.lock();
      decision_ = decision;
      changed_.notify_all();
    }
  }

  std::optional<Clock::time_point> started_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<Decision()> job_;
  std::optional<Decision> decision_;
  std::jthread worker_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace

std::unique_ptr<Pace> stepped_pace(double decision_seconds) { return std::make_unique<SteppedPace>(decision_seconds); }
std::unique_ptr<Pace> real_pace() { return std::make_unique<RealPace>(); }

}  // namespace tercel
