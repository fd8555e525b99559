#pragma once

#include <array>
#include <functional>
#include <string>

#include "core/ops/window.h"

namespace tercel::cuda {

// A convolution or one of its gradients, as cuDNN or cuBLAS is asked for it. Each axis has as much padding after as
// before.
struct ConvProblem {
  enum class Direction : uint8_t { forward, input_grad, weight_grad };

  Direction direction;
  Window window;
  int alignment;  // in bytes, of all three tensors

  // In elements: the op's two inputs, then its result.
  std::array<int, 3> sizes() const;
  // Whether it is one product of matrices, as a dense layer is, and a 1x1 convolution that reads every pixel.
  bool is_product() const;
};

// Two problems have the same text only if they are the same.
std::string to_string(const ConvProblem& problem);

// One way to solve a problem. `a` and `b` are the op's inputs.
struct LibraryCall {
  std::string library;
  size_t workspace_bytes = 0;
  std::function<void(const float* a, const float* b, float* result, void* workspace)> run;
};

}  // namespace tercel::cuda
