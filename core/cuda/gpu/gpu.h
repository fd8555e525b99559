#pragma once

#include <map>

#include "core/cuda/gpu/libraries.h"
#include "core/cuda/lowering.h"

namespace tercel::cuda {

// Throws an InputError that says why, unless there is a GPU that this build can use.
void expect_gpu();

// The first GPU that CUDA_VISIBLE_DEVICES leaves, with a stream on it.
class Gpu final : public Machine {
 public:
  explicit Gpu(bool tf32);

  MachineTraits traits() const override;
  void launch(const Kernel& kernel) override;
  std::optional<LibraryCall> find_call(const ConvProblem& problem) override;

  std::string name() const { return properties_.name; }
  cudaStream_t stream() const { return stream_.get(); }
  void wait() const { TERCEL_CHECK(cudaStreamSynchronize(stream())); }
  // In the order of the stream. Pageable memory may be reused as soon as this returns.
  void copy(void* to, const void* from, size_t bytes) const {
    TERCEL_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
  }

 private:
  std::vector<Algorithm> list_algorithms(const ConvProblem& problem);

  bool tf32_;
  cudaDeviceProp properties_{};
  Stream stream_;
  std::unique_ptr<Library> cudnn_, cublas_;  // each opened when first needed, which takes a while
  std::map<std::string, std::optional<LibraryCall>> calls_;
};

}  // namespace tercel::cuda
