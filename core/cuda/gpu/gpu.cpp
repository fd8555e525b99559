#include "core/cuda/gpu/gpu.h"

#include "core/base/error.h"
#include "core/cuda/gpu/launch.h"

namespace tercel::cuda {

void expect_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw InputError("cuda: the NVIDIA driver is missing or too old; install one for CUDA {}", CUDART_VERSION / 1000);
  }
  if (status != cudaSuccess) throw InputError("cuda: there is no GPU to use: {}", cudaGetErrorString(status));
  try {
    if (has_kernels_for_this_gpu()) return;
  } catch (const Error& error) {
    throw InputError("{}", error.what());
  }
  throw InputError("cuda: Tercel was not built for this GPU; build it with -DCMAKE_CUDA_ARCHITECTURES=native");
}

Gpu::Gpu(bool tf32) : tf32_(tf32), stream_(make_stream()) { TERCEL_CHECK(cudaGetDeviceProperties(&properties_, 0)); }

MachineTraits Gpu::traits() const {
  return {properties_.multiProcessorCount, static_cast<int>(properties_.sharedMemPerMultiprocessor),
          tf32_ && properties_.major >= 8};
}

void Gpu::launch(const Kernel& kernel) { launch_kernel(kernel, stream()); }

std::optional<LibraryCall> Gpu::find_convolution(Tensor conv, int alignment) {
  const bool dense = conv.rank() == 2;
  std::unique_ptr<Library>& library = dense ? cublas_ : cudnn_;
  if (!library) library = dense ? open_cublas(stream(), tf32_) : open_cudnn(stream(), tf32_, name());
  return library->find_convolution(conv, alignment);
}

}  // namespace tercel::cuda
