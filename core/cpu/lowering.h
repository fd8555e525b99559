#pragma once

#include "core/cpu/kernels.h"
#include "core/cpu/task.h"
#include "core/plan/patterns.h"

// What the files that turn tensors into CPU steps share.

namespace tercel::cpu {

struct Lowering {
  Plan& plan;
  const Kernels& kernels;
  int threads;
  bool fuse;
  int64_t cache_bytes;       // a core's own
  std::vector<Task>& tasks;  // by step id

  // For a step whose vectors run along so many channels. Half a vector is better done by a narrower instruction set,
  // whose loads and stores do not cross cache lines.
  const Kernels& kernels_for(int channels) const {
    return kernels.narrower && channels <= kernels.narrower->lanes ? *kernels.narrower : kernels;
  }

  // How many workers a step deserves, given its cost in vector operations: for less than a pass over the cache each,
  // the barrier and the cache lines that change hands cost more than they save.
  int workers_for(int64_t operations) const {
    return static_cast<int>(std::clamp<int64_t>(operations * Memory::alignment / cache_bytes, 1, threads));
  }
  // For a block's input and output. The rest of the cache is for the weights that stream through.
  int64_t block_bytes() const { return cache_bytes * 5 / 8; }

  void define(const Step& step, int workers, Slices slices, std::function<void(Worker)> work) const {
    tasks.resize(std::max<size_t>(tasks.size(), step.id + 1));
    tasks[step.id] = {workers, std::move(work), std::move(slices)};
  }
  void define(const Step& step, int workers, std::function<void(Worker)> work) const {
    define(step, workers, {}, std::move(work));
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
bool emit_response_norm(Lowering& lowering, Tensor tensor);
bool emit_sum(Lowering& lowering, Tensor tensor);
bool emit_pixels(Lowering& lowering, Tensor tensor);
bool emit_uniform(Lowering& lowering, Tensor tensor);
bool emit_body(Lowering& lowering, Tensor tensor);
bool emit_reference(Lowering& lowering, Tensor tensor);
void emit_formulas(Lowering& lowering, const FormulaGroup& group);

// The factors of a from_pixels op, repeated along a run of whole pixels.
struct PixelScale {
  PixelScale(Tensor from_pixels, int length);
  std::vector<float> scale, offset;
};

}  // namespace tercel::cpu
