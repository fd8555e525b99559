#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "deploy/flight/loop.h"

namespace tercel {

// Writes a flight as a data set, in a new folder flight_NNNN, from a thread of its own. A row reaches the disk after
// its frame does, and rows are only appended, so a power cut costs the last second or so.
class Recorder {
 public:
  // `patient` waits for a slow disk instead of giving up, which suits a clock that is only simulated.
  Recorder(const fs::path& parent, const std::vector<Need>& outputs, bool patient);
  ~Recorder() { finish(); }

  // Never throws. A disk that is full or falls behind ends the recording.
  void add(const Moment& moment) noexcept;
  // Writes what is left. Returns why the recording ended early, or nothing.
  std::string finish();
  const fs::path& folder() const { return folder_; }

  // Five seconds of frames at 30 a second.
  static constexpr size_t most_waiting = 150;

 private:
  struct Entry {
    Image frame;
    std::string name, row;
  };

  void work();
  void write(const std::deque<Entry>& entries);

  fs::path folder_;
  std::string header_;  // until it is written
  bool patient_;
  int frames_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> waiting_;
  bool finishing_ = false;
  std::string failure_;
  std::thread writer_;
};

}  // namespace tercel
