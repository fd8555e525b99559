#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/base/json.h"

// Results go to standard output; progress, notes and errors go to standard error.

namespace tercel::cli {

void print(std::string_view text);
void print_json(const Json& json);
// With the columns lined up.
void print_table(const std::vector<std::vector<std::string>>& rows);
void note(std::string_view text);
// For a process whose terminal and standard output belong to another.
void print_only_errors();
void print_error(std::string_view message, bool json);

// A bar with a time estimate on a terminal, and elsewhere a plain line now and then.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label) : label_(std::move(label)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(int64_t done, int64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  int64_t first_done_ = -1;
  Clock::time_point started_, shown_;
};

}  // namespace tercel::cli
