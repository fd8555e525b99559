#include "tests/cuda/host_library.h"

#include <algorithm>
#include <numeric>

#include "core/base/error.h"

namespace tercel::cuda {
namespace {

// cuDNN's rule for the size of an output.
bool is_evenly_padded(const WindowAxis& axis) {
  const int room = axis.in + 2 * axis.pad - ((axis.size - 1) * axis.dilation + 1);
  return room >= 0 && axis.out == 1 + room / axis.stride;
}

// Calls visit(x, w, y) with the index of each output, and those of a run of inputs and weights that meet in it.
template <class Visit>
void for_each_run(const Window& window, const Visit& visit) {
  const int run = window.group_inputs(), outputs = window.group_outputs(), taps = window.taps();
  for (int pixel = 0; pixel < window.batch * window.out_pixels(); ++pixel) {
    for (int tap = 0; tap < taps; ++tap) {
      const int source = window.source(pixel, tap);
      for (int output = 0; source >= 0 && output < window.out_channels; ++output) {
        visit(source * window.in_channels + output / outputs * run, (output * taps + tap) * run,
              pixel * window.out_channels + output);
      }
    }
  }
}

void add_scaled(const float* from, float factor, int count, float* to) {
#pragma omp simd
  for (int i = 0; i < count; ++i) to[i] += from[i] * factor;
}

void solve(const ConvProblem& problem, const float* a, const float* b, float* result) {
  const int run = problem.window.group_inputs();
  std::fill_n(result, problem.sizes()[2], 0.0F);
  for_each_run(problem.window, [&](int x, int w, int y) {
    using enum ConvProblem::Direction;
    switch (problem.direction) {
      case forward: result[y] += std::transform_reduce(a + x, a + x + run, b + w, 0.0F); break;
      case input_grad: add_scaled(b + w, a[y], run, result + x); break;
      case weight_grad: add_scaled(a + x, b[y], run, result + w); break;
    }
  });
}

}  // namespace

LibraryCall plain_call(const ConvProblem& problem) {
  const Window& window = problem.window;
  if (!std::ranges::all_of(std::array{window.depth, window.height, window.width}, is_evenly_padded))
    throw Error("uneven padding: {}", to_string(problem));
  // It spoils its workspace, which shows if that overlaps anything.
  constexpr int workspace_floats = 100;
  const auto run = [problem](const float* a, const float* b, float* result, void* workspace) {
    for (const float* tensor : {a, b, static_cast<const float*>(result)}) {
      if (reinterpret_cast<uintptr_t>(tensor) % problem.alignment != 0)
        throw Error("misaligned: {}", to_string(problem));
    }
    std::fill_n(static_cast<float*>(workspace), workspace_floats, 1e30F);
    solve(problem, a, b, result);
  };
  return {"plain", workspace_floats * sizeof(float), run};
}

}  // namespace tercel::cuda
