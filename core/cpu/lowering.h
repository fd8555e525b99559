#pragma once

#include <functional>

#include "core/cpu/kernels.h"
#include "core/plan/patterns.h"
#include "core/plan/plan.h"

// What the files that turn tensors into CPU steps share.

namespace tercel::cpu {

struct Range {
  int64_t first, last;
  int64_t size() const { return last - first; }
};

// One of the threads that share a step. Work is divided by rule, never by who is free, so sums repeat bit for bit.
struct Worker {
  int index, count;

  Range share(int64_t total) const { return {total * index / count, total * (index + 1) / count}; }
};

// An equal piece of memory for each worker, on cache lines of its own.
class PerWorker {
 public:
  PerWorker(Step& step, int workers, size_t bytes)
      : stride_((bytes + Memory::slack + Memory::alignment - 1) / Memory::alignment * Memory::alignment),
        place_(step.produce(stride_ * workers)) {}

  Place place() const { return place_; }
  template <class T = float>
  T* of(int worker) const {
    return reinterpret_cast<T*>(place_.data<std::byte>() + worker * stride_);
  }

 private:
  size_t stride_;
  Place place_;
};

struct Task {
  int workers = 1;
  std::function<void(Worker)> work;
};

struct Lowering {
  Plan& plan;
  const Kernels& kernels;
  int threads;
  bool fuse;
  std::vector<Task> tasks;  // by step id

  // How many workers a step deserves, given its cost in vector operations: below a few microseconds each, the
  // barrier and the cache lines that change hands cost more than they save.
  int workers_for(int64_t operations) const {
    return static_cast<int>(std::clamp<int64_t>(operations / 8192, 1, threads));
  }
  void define(const Step& step, int workers, std::function<void(Worker)> work) {
    tasks.resize(std::max<size_t>(tasks.size(), step.id + 1));
    tasks[step.id] = {workers, std::move(work)};
  }
};

// Each adds the steps that write `tensor` and returns true, if the tensor is of its kind.
bool emit_stem(Lowering& lowering, Tensor tensor);
bool emit_conv(Lowering& lowering, Tensor tensor);
bool emit_weight_grad(Lowering& lowering, Tensor tensor);
bool emit_pool(Lowering& lowering, Tensor tensor);
bool emit_normalise(Lowering& lowering, Tensor tensor);
bool emit_resize(Lowering& lowering, Tensor tensor);
bool emit_copy(Lowering& lowering, Tensor tensor);
bool emit_neighbour_sum(Lowering& lowering, Tensor tensor);
bool emit_sum(Lowering& lowering, Tensor tensor);
bool emit_pixels(Lowering& lowering, Tensor tensor);
bool emit_body(Lowering& lowering, Tensor tensor);
bool emit_reference(Lowering& lowering, Tensor tensor);
void emit_formulas(Lowering& lowering, const FormulaGroup& group);

// Adds a step that lays the weights of `conv` out as panels, [group][panel][depth][panel_width].
Place pack_weights(Lowering& lowering, Tensor conv);

// The factors of a from_pixels op, repeated along a run of whole pixels.
struct PixelScale {
  PixelScale(Tensor from_pixels, int length);
  std::vector<float> scale, offset;
};

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace tercel::cpu
