#include <cublas_v2.h>

#include "core/cuda/gpu/libraries.h"

namespace tercel::cuda {

static void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(call, cublasGetStatusString(status));
}

namespace {

// Each call has a workspace of its own, so that two may overlap and their results repeat bit for bit.
constexpr size_t workspace_bytes = 4 << 20;

// result[rows, columns] = a[rows, depth] * b[depth, columns], where either may be stored transposed.
struct Product {
  int rows, columns, depth;
  bool transpose_a, transpose_b;
};

class Cublas final : public Library {
 public:
  Cublas(cudaStream_t stream, bool tf32) : precision_(tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F) {
    cublasHandle_t handle = nullptr;
    TERCEL_CHECK(cublasCreate(&handle));
    handle_.reset(handle);
    TERCEL_CHECK(cublasSetStream(handle, stream));
  }

  std::optional<LibraryCall> find_convolution(Tensor conv, int /*alignment*/) override {
    const Window window = window_of(conv);
    if (window.groups != 1) return std::nullopt;
    const int batch = window.batch, inputs = window.in_channels, outputs = window.out_channels;
    // y = x * w', dx = dy * w, and dw = dy' * x, whose operands the op lists the other way round.
    const bool swapped = conv.is("conv_weight_grad");
    const Product product = conv.is("conv") ? Product{batch, outputs, inputs, false, true}
                            : swapped       ? Product{outputs, inputs, batch, true, false}
                                            : Product{batch, inputs, outputs, false, false};
    return LibraryCall{"cublas", workspace_bytes,
                       [this, product, swapped](const float* a, const float* b, float* result, void* workspace) {
                         multiply(product, swapped ? b : a, swapped ? a : b, result, workspace);
                       }};
  }

 private:
  // cuBLAS is column-major, so it is asked for the transpose: b' * a'.
  void multiply(const Product& p, const float* a, const float* b, float* result, void* workspace) const {
    const float one = 1, zero = 0;
    TERCEL_CHECK(cublasSetWorkspace(handle_.get(), workspace, workspace_bytes));
    TERCEL_CHECK(cublasGemmEx(
        handle_.get(), p.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, p.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, p.columns,
        p.rows, p.depth, &one, b, CUDA_R_32F, p.transpose_b ? p.depth : p.columns, a, CUDA_R_32F,
        p.transpose_a ? p.rows : p.depth, &zero, result, CUDA_R_32F, p.columns, precision_, CUBLAS_GEMM_DEFAULT));
  }

  Owned<cublasHandle_t, cublasDestroy> handle_;
  cublasComputeType_t precision_;
};

}  // namespace

std::unique_ptr<Library> open_cublas(cudaStream_t stream, bool tf32) { return std::make_unique<Cublas>(stream, tf32); }

}  // namespace tercel::cuda
