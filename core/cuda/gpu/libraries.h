#pragma once

#include <optional>

#include "core/cuda/gpu/runtime.h"
#include "core/cuda/problem.h"

// NVIDIA's libraries, each behind one file. Calls go to `stream`, and must not outlive the library that made them.

namespace tercel::cuda {

// Makes its call, which can take milliseconds, or declines after all.
using Algorithm = std::function<std::optional<LibraryCall>()>;

class Library {
 public:
  virtual ~Library() = default;
  // Those that repeat bit for bit, the most promising first.
  virtual std::vector<Algorithm> list_algorithms(const ConvProblem& problem) = 0;
};

std::unique_ptr<Library> open_cudnn(cudaStream_t stream, bool tf32);
// For a GPU that need not be there, so its calls cannot run. `properties` is cuDNN's own JSON for a device. Empty if
// this cuDNN cannot read it.
std::unique_ptr<Library> open_cudnn_for(const std::string& properties, bool tf32);
size_t cudnn_version();
// Throws an InputError if one of its files is missing, since cuDNN itself would abort.
void expect_all_of_cudnn();

// For problems that are products.
std::unique_ptr<Library> open_cublas(cudaStream_t stream, bool tf32);
size_t cublas_version();

}  // namespace tercel::cuda
