#pragma once

#include <map>
#include <memory>

#include "core/graph/graph.h"

namespace tercel {

class Executable;

enum class Device : uint8_t { cpu, cuda };

// From "cpu", "cuda" or "auto", which is the GPU if there is one that works. For "cuda" on a machine without one, the
// InputError says what to install.
Device choose_device(std::string_view name);

struct CompileOptions {
  int64_t batch = 1;
  // New shapes for named inputs, such as another image size.
  std::map<std::string, Shape> shapes;
  Mode mode = Mode::inference;
  Device device = Device::cpu;
  // On the CPU: how many threads, or 0 for one a core; and an instruction set, or nothing for the best.
  int threads = 0;
  std::string isa;
  // On a GPU: whether convolutions may round their operands to TF32's 10-bit mantissa. Off is strict float32.
  bool tf32 = true;
  // Off, every primitive runs by itself and nothing is folded into a convolution.
  bool fuse = true;
};

struct StepTime {
  std::string kernel;
  std::string what;
  double seconds = 0;
  int64_t multiply_adds = 0;
};

// The value of every tensor that a kernel stores, by its id.
using Trace = std::map<int, Array>;

// Makes the steps of a graph that the passes have prepared.
using MakeExecutable = std::unique_ptr<Executable> (*)(const Graph& graph, const CompileOptions& options);

// A graph bound to shapes and a device: a flat list of kernel calls over one arena. Running it allocates nothing.
class Program {
 public:
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  // Host memory to fill before `run`. It keeps its contents, but ask for it again for each run: on a GPU the call
  // waits until the last contents have been sent.
  const View& input(std::string_view name);
  void set(std::string_view name, const Array& value);
  // Says that the inputs are filled, so that a GPU can fetch them while it finishes the last run. Optional.
  void send_inputs();
  // Dropout draws from (seed, step). The step goes up by one with each run.
  void set_random_key(int32_t seed, int32_t step);

  // On a GPU this returns at once, and `output` waits.
  void run();
  // Valid until the next run.
  const View& output(std::string_view name);

  // The median time of each step over `runs` runs.
  std::vector<StepTime> profile(int runs);
  // One run, a kernel at a time. The ids are those of `graph()`.
  Trace trace();
  // The primitives that it runs.
  const Graph& graph() const { return graph_; }
  // "avx2", or the name of the GPU.
  std::string target() const;
  size_t arena_bytes() const;

 private:
  friend Program compile(const Graph& graph, const CompileOptions& options, MakeExecutable back_end);
  Program(const Graph& graph, std::unique_ptr<Executable> executable);

  Graph graph_;
  std::vector<std::string> input_names_;
  std::unique_ptr<Executable> executable_;
  bool draws_random_ = false;
  bool inputs_sent_ = false;
  int32_t seed_ = 0;
  int32_t step_ = 0;
};

// `back_end`, if given, takes the place of that of `options.device`.
Program compile(const Graph& graph, const CompileOptions& options = {}, MakeExecutable back_end = nullptr);

// The convolutions' and dense layers' work for one sample.
int64_t count_multiply_adds(const Graph& graph);
int64_t count_parameters(const Graph& graph);

}  // namespace tercel
