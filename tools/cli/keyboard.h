#pragma once

#include <termios.h>

#include <optional>

#include "deploy/flight/safety.h"

namespace tercel::cli {

// The pilot's keys, read from standard input without waiting. A terminal is put back as it was afterwards.
class Keyboard {
 public:
  static constexpr const char* help =
      "W S forward and back, A D sideways, Q E turn, R F up and down, space hover, G give back to the autopilot, L or "
      "Ctrl-C land";

  Keyboard();
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard();

  std::optional<PilotInput> poll() const;

 private:
  std::optional<termios> saved_;
};

}  // namespace tercel::cli
