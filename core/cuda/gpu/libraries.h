#pragma once

#include "core/cuda/gpu/runtime.h"
#include "core/cuda/lowering.h"

// NVIDIA's libraries, each behind one file. Calls go to `stream`, and must not outlive the library that made them.

namespace tercel::cuda {

class Library {
 public:
  virtual ~Library() = default;
  // As `Machine::find_convolution`.
  virtual std::optional<LibraryCall> find_convolution(Tensor conv, int alignment) = 0;
};

// For convolutions with spatial axes.
std::unique_ptr<Library> open_cudnn(cudaStream_t stream, bool tf32, const std::string& gpu_name);
// For dense layers, which have none.
std::unique_ptr<Library> open_cublas(cudaStream_t stream, bool tf32);

}  // namespace tercel::cuda
