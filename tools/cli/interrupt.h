#pragma once

#include "core/base/error.h"

namespace tercel::cli {

// From now on Ctrl-C, SIGTERM and a closed terminal only ask to stop.
void catch_interrupts();
bool interrupted();

// Thrown by a verb that has stopped as it was asked to.
class Interrupted : public Error {
 public:
  using Error::Error;
};

// Dies of the signal that was caught, which is how a shell knows to leave its loop.
void end_by_signal();

}  // namespace tercel::cli
