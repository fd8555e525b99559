#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace tercel {

// Work that could not be done: a full disk, a loss that turned NaN. The command line exits with 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

// The caller's file, setting or shape is wrong. The message reads "place: cause". The command line exits with 2.
class InputError : public Error {
 public:
  using Error::Error;
};

// An op refused the shapes or settings that it was given.
class ShapeError : public InputError {
 public:
  using InputError::InputError;
};

// Runs `work`, and puts `place` ahead of the message of any InputError that it throws.
template <class Work>
decltype(auto) at_place(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

}  // namespace tercel
