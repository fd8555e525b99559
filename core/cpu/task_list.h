#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace tercel::cpu {

// Runs tasks in order. A task ends when its shares are done, not when every thread has arrived:
// a thread takes its own share, and then any that nobody has started. With a barrier after each task, a thread that
// lost its core to another process would cost a time slice at every one. The result is the same whoever does a share.
class TaskList {
 public:
  void add(int workers, std::function<void(int share)> work);
  size_t size() const { return entries_.size(); }
  int team() const { return team_; }

  // `clock`, if given, receives the time at the start of each task and at the end of the last.
  void run(double* clock = nullptr);

 private:
  struct alignas(64) Counter {
    std::atomic<uint64_t> value = 0;
  };
  struct Entry {
    int workers;
    std::function<void(int share)> work;
    uint64_t shares_before;
    std::unique_ptr<Counter[]> claimed_in;  // for each share, the last run in which a thread took it
  };

  void run_as(int thread, double* clock);
  void do_share(const Entry& entry, int share);
  void wait_for(uint64_t shares) const;

  std::vector<Entry> entries_;
  int team_ = 1;
  uint64_t shares_ = 0;
  uint64_t run_ = 0;
  Counter done_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace tercel::cpu
