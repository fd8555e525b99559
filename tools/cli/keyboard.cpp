#include "tools/cli/keyboard.h"

#include <poll.h>
#include <unistd.h>

#include <cctype>

#include "tools/cli/interrupt.h"

namespace tercel::cli {
namespace {

std::optional<PilotInput> input_for(int key) {
  constexpr float speed = 0.5F, yaw_rate = 1;
  const auto move = [](Command command) { return PilotInput{.command = command}; };
  switch (key) {
    case 'w': return move({.forward = speed});
    case 's': return move({.forward = -speed});
    case 'a': return move({.left = speed});
    case 'd': return move({.left = -speed});
    case 'r': return move({.up = speed});
    case 'f': return move({.up = -speed});
    case 'q': return move({.yaw_rate = yaw_rate});
    case 'e': return move({.yaw_rate = -yaw_rate});
    case ' ': return move({});
    case 'g': return PilotInput{PilotInput::Kind::resume};
    case 'l': return PilotInput{PilotInput::Kind::land};
    default: return std::nullopt;
  }
}

}  // namespace

Keyboard::Keyboard() {
  termios settings{};
  if (tcgetattr(STDIN_FILENO, &settings) != 0) return;
  saved_ = settings;
  settings.c_lflag &= ~(ICANON | ECHO);
  // Ctrl-S, Ctrl-Z and Ctrl-\ would each stop the loop in mid-air.
  settings.c_iflag &= ~IXON;
  settings.c_cc[VSUSP] = settings.c_cc[VQUIT] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &settings);
}

Keyboard::~Keyboard() {
  if (saved_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*saved_);
}

std::optional<PilotInput> Keyboard::poll() const {
  if (interrupted()) return PilotInput{PilotInput::Kind::land};
  pollfd input{STDIN_FILENO, POLLIN, 0};
  unsigned char key = 0;
  if (::poll(&input, 1, 0) != 1 || read(STDIN_FILENO, &key, 1) != 1) return std::nullopt;
  // An arrow key ends in a capital, which must not count as a letter.
  if (key == '\033' && saved_) tcflush(STDIN_FILENO, TCIFLUSH);
  return input_for(std::tolower(key));
}

}  // namespace tercel::cli
