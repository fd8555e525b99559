#include "core/cuda/gpu/gpu.h"

#include "core/base/error.h"
#include "core/cuda/gpu/launch.h"
#include "core/cuda/gpu/tuning.h"

namespace tercel::cuda {

void expect_gpu() {
  expect_all_of_cudnn();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw InputError("cuda: the NVIDIA driver is missing or too old; install one for CUDA {}", CUDART_VERSION / 1000);
  }
  if (status != cudaSuccess) throw InputError("cuda: there is no GPU to use: {}", cudaGetErrorString(status));
  const cudaError_t loaded = load_a_kernel();
  if (loaded == cudaErrorNoKernelImageForDevice || loaded == cudaErrorInvalidDeviceFunction)
    throw InputError("cuda: Tercel was not built for this GPU; build it with -DCMAKE_CUDA_ARCHITECTURES=native");
  if (loaded == cudaErrorMemoryAllocation)
    throw InputError("cuda: other programs hold all of the GPU's memory; free some, or use the device cpu");
  if (loaded != cudaSuccess) throw InputError("cuda: cannot use the GPU: {}", cudaGetErrorString(loaded));
}

Gpu::Gpu(bool tf32) : tf32_(tf32), stream_(make_stream()) { TERCEL_CHECK(cudaGetDeviceProperties(&properties_, 0)); }

MachineTraits Gpu::traits() const {
  return {properties_.multiProcessorCount, static_cast<int>(properties_.sharedMemPerMultiprocessor),
          tf32_ && properties_.major >= 8};
}

void Gpu::launch(const Kernel& kernel) { launch_kernel(kernel, stream()); }

std::optional<LibraryCall> Gpu::find_call(const ConvProblem& problem) {
  const std::string key = fmt::format("{} cudnn={} cublas={} tf32={} {}", name(), cudnn_version(), cublas_version(),
                                      traits().tf32, to_string(problem));
  if (!calls_.contains(key)) calls_.emplace(key, choose_algorithm(problem, list_algorithms(problem), key, stream()));
  return calls_.at(key);
}

// Both libraries can do a 1x1 convolution. cuDNN is not asked for a dense layer, so a network of those never opens it.
std::vector<Algorithm> Gpu::list_algorithms(const ConvProblem& problem) {
  std::vector<Algorithm> algorithms;
  const auto ask = [&](std::unique_ptr<Library>& library, const auto& open) {
    if (!library) library = open(stream(), traits().tf32);
    std::ranges::move(library->list_algorithms(problem), std::back_inserter(algorithms));
  };
  if (problem.is_product()) ask(cublas_, open_cublas);
  if (!problem.is_product() || problem.window.in_pixels() > 1) ask(cudnn_, open_cudnn);
  return algorithms;
}

}  // namespace tercel::cuda
