#pragma once

#include "core/base/error.h"
#include "core/program.h"

namespace tercel {

// What a back end makes of a legalised graph. Inputs and outputs are numbered as the graph lists them; the methods
// are those of `Program`.
class Executable {
 public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  virtual const View& input(size_t index) = 0;
  virtual void send_inputs() {}
  virtual void run() = 0;
  virtual const View& output(size_t index) = 0;
  // One run, with each step timed.
  virtual std::vector<StepTime> run_timed() = 0;
  // For a back end that is checked against the CPU.
  virtual Trace run_traced() { throw Error("this back end keeps no trace"); }
  virtual std::string target() const = 0;
  virtual size_t arena_bytes() const = 0;
};

}  // namespace tercel
