#include "tools/cli/interrupt.h"

#include <atomic>
#include <csignal>

namespace tercel::cli {
namespace {

std::atomic<int> caught = 0;

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = [](int signal) { caught = signal; };
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  // Ctrl-C also ends a `tee` that reads our notes, and writing one more must not end us before the save.
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupted() { return caught != 0; }

void end_by_signal() {
  std::signal(caught, SIG_DFL);
  std::raise(caught);
}

}  // namespace tercel::cli
