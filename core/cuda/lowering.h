#pragma once

#include <functional>
#include <optional>

#include "core/cuda/kernels/kernel.h"
#include "core/cuda/problem.h"
#include "core/plan/plan.h"

// Turns tensors into GPU steps. Nothing here calls CUDA, so the tests can run the same steps on the host.

namespace tercel::cuda {

struct MachineTraits {
  int multiprocessors;
  int shared_bytes;  // of one multiprocessor
  bool tf32;         // it has tensor cores for that, and may use them
};

// Where steps run.
class Machine {
 public:
  virtual ~Machine() = default;

  virtual MachineTraits traits() const = 0;
  virtual void launch(const Kernel& kernel) = 0;
  // Empty if no library takes it.
  virtual std::optional<LibraryCall> find_call(const ConvProblem& problem) = 0;
};

// Memory that outlives a run, and what it must hold before the first.
struct Table {
  Buffer buffer;
  std::vector<float> values;
};

// A plan, and for each of its steps the call that starts it.
class Lowering {
 public:
  Lowering(const Graph& graph, bool fuse, Machine& machine);

  // Pointers are taken from the plan's buffers at this moment.
  void launch(const Step& step) const { launches_[step.id](); }

  // The rest is for the emitters.

  void define(const Step& step, std::function<void()> launch);
  // `make()` gives a kernel.
  template <class Make>
  void define_kernel(const Step& step, const Make& make) {
    define(step, [make, target = &machine] { target->launch(make()); });
  }
  // `make(width)` gives a kernel. The width is 4 if that divides `run` and suits every place of the step so far.
  template <class Make>
  void define_packed(const Step& step, int run, const Make& make) {
    if (pack_width(step, run) == 4) return define_kernel(step, [make] { return make(Width<4>()); });
    define_kernel(step, [make] { return make(Width<1>()); });
  }
  // `make()` gives the body of a sum, and `shape` its groups, rows and columns.
  template <class Make>
  void define_sum(Step& step, const SumLayout& shape, const Make& make) {
    using Body = decltype(make());
    define_kernel(step, [make, layout = divide_sum(step, shape, sizeof(typename Body::Total))] {
      return Sum<Body>{make(), layout()};
    });
  }
  // The same, where both depend on a width that is chosen as for `define_packed`.
  template <class SumShape, class Make>
  void define_sum(Step& step, int run, const SumShape& shape, const Make& make) {
    if (pack_width(step, run) == 4) return define_sum(step, shape(4), [make] { return make(Width<4>()); });
    define_sum(step, shape(1), [make] { return make(Width<1>()); });
  }
  static int pack_width(const Step& step, int run);
  Place table(std::vector<float> values);
  // Whether it is absent or lies on a multiple of 16 bytes. A view need not.
  bool starts_a_pack(Tensor tensor);

  Plan plan;
  const bool fuse;
  Machine& machine;
  std::deque<Table> tables;

 private:
  template <int width>
  using Width = std::integral_constant<int, width>;

  std::function<SumLayout()> divide_sum(Step& step, SumLayout layout, size_t total_bytes);

  std::vector<std::function<void()>> launches_;  // by step id
};

// Each adds the steps that write `tensor` and returns true, if the tensor is of its kind.
bool emit_stem(Lowering& lowering, Tensor tensor);
bool emit_conv(Lowering& lowering, Tensor tensor);
bool emit_pool(Lowering& lowering, Tensor tensor);
bool emit_normalise(Lowering& lowering, Tensor tensor);
bool emit_resized_loss(Lowering& lowering, Tensor tensor);
bool emit_sum(Lowering& lowering, Tensor tensor);

void emit_formulas(Lowering& lowering, const FormulaGroup& group);
void emit_depthwise(Lowering& lowering, Tensor tensor);
// Has `step` write `tensor` as the sum of the rows of x, which is [groups, rows, channels].
void define_row_sum(Lowering& lowering, Step& step, Place x, const Spread& shape, Tensor tensor);
// A table of the scales of a from_pixels op, then its offsets.
Place pixel_factors(Lowering& lowering, Tensor from_pixels);

}  // namespace tercel::cuda
