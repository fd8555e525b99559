#include "core/cuda/back_end.h"

#include <dlfcn.h>

#include "core/base/error.h"
#include "core/base/module.h"

namespace tercel::cuda {
namespace {

const BackEnd& load() {
  // The driver comes first, because it is quick to look for, and cuBLAS and cuDNN are slow to load.
  if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) {
    throw InputError(
        "cuda: this machine has no NVIDIA driver (libcuda.so.1); install it (nvidia-driver on Debian), or use the "
        "device cpu");
  }
  const auto& loaded = load_module<BackEnd>("cuda", "the CUDA Toolkit and cuDNN 9");
  loaded.expect_gpu();
  return loaded;
}

}  // namespace

const BackEnd& back_end() {
  static const BackEnd& loaded = load();
  return loaded;
}

}  // namespace tercel::cuda
