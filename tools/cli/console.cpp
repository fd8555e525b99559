#include "tools/cli/console.h"

#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/error.h"

namespace tercel::cli {
namespace {

bool bar_is_showing = false;
bool only_errors = false;

void write_to_stderr(std::string_view text) {
  if (!only_errors) std::fwrite(text.data(), 1, text.size(), stderr);
}

void clear_bar() {
  if (std::exchange(bar_is_showing, false)) write_to_stderr("\r\033[K");
}

// A name from a file must not be able to steer the terminal.
std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, '?');
  return safe;
}

bool write_to_stdout(std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
}

}  // namespace

void print(std::string_view text) {
  clear_bar();
  if (!write_to_stdout(isatty(STDOUT_FILENO) ? printable(text) : text))
    throw Error("standard output: cannot write: {}", std::strerror(errno));
}

void print_json(const Json& json) { print(json_text(json, 2) + "\n"); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    print(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
}

void note(std::string_view text) {
  clear_bar();
  write_to_stderr(printable(text) + "\n");
}

void print_only_errors() { only_errors = true; }

void print_error(std::string_view message, bool json) {
  if (std::exchange(only_errors, false)) json = false;
  note(fmt::format("tercel: {}", message));
  if (json) write_to_stdout(json_text({{"error", message}}) + "\n");
}

ProgressBar::~ProgressBar() { clear_bar(); }

void ProgressBar::update(int64_t done, int64_t total) {
  using namespace std::chrono_literals;
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  const auto now = Clock::now();
  if (first_done_ < 0) {
    first_done_ = done;
    started_ = shown_ = now;
  }
  if (done <= first_done_ || now - shown_ < (terminal ? 100ms : 15000ms)) return;
  shown_ = now;
  const double each = std::chrono::duration<double>(now - started_).count() / static_cast<double>(done - first_done_);
  const auto left = std::llround(each * static_cast<double>(total - done));
  const std::string status = fmt::format("{:3}%, {}:{:02} left", 100 * done / total, left / 60, left % 60);
  if (!terminal) return note(label_ + " " + status);
  constexpr int64_t width = 30;
  write_to_stderr(fmt::format("\r{} [{:<{}}] {}\033[K", label_, std::string(width * done / total, '='), width, status));
  bar_is_showing = true;
}

}  // namespace tercel::cli
