// Products of matrices through cuBLASLt. Its calls share no state, so two may overlap, and each of its algorithms adds
// in a fixed order.

#include <cublasLt.h>

#include "core/cuda/gpu/libraries.h"

namespace tercel::cuda {

static void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(call, cublasLtGetStatusString(status));
}

namespace {

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
using Preference = Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

// cuBLAS is column-major, so it sees each of our tensors as its transpose: [length, count], where ours is `count` rows.
Layout describe_rows(int count, int length) {
  cublasLtMatrixLayout_t layout = nullptr;
  TERCEL_CHECK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, length, count, length));
  return Layout(layout);
}

// In those terms y = w' * x, dx = w * dy, and dw = x * dy'.
struct Product {
  Product(const ConvProblem& problem, bool tf32) {
    using enum ConvProblem::Direction;
    const Window& window = problem.window;
    const int pixels = window.batch * window.in_pixels();
    Layout x = describe_rows(pixels, window.in_channels), y = describe_rows(pixels, window.out_channels);
    Layout w = describe_rows(window.out_channels, window.in_channels);
    weights_on_left = problem.direction != weight_grad;
    left = std::move(weights_on_left ? w : x);
    right = std::move(problem.direction == forward ? x : y);
    result = std::move(problem.direction == forward ? y : weights_on_left ? x : w);

    cublasLtMatmulDesc_t raw = nullptr;
    TERCEL_CHECK(cublasLtMatmulDescCreate(&raw, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    operation.reset(raw);
    if (problem.direction == input_grad) return;
    const int32_t transpose = CUBLAS_OP_T;
    TERCEL_CHECK(
        cublasLtMatmulDescSetAttribute(raw, weights_on_left ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB,
                                       &transpose, sizeof(transpose)));
  }

  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  Layout left, right, result;
  bool weights_on_left;  // they are the op's second input
};

Preference describe_preference(uint32_t alignment) {
  cublasLtMatmulPreference_t raw = nullptr;
  TERCEL_CHECK(cublasLtMatmulPreferenceCreate(&raw));
  Preference preference(raw);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t name, const auto& value) {
    TERCEL_CHECK(cublasLtMatmulPreferenceSetAttribute(raw, name, &value, sizeof(value)));
  };
  // What NVIDIA advises for Hopper.
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{32} << 20);
  for (const auto operand : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                             CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set(operand, alignment);
  return preference;
}

class Cublas final : public Library {
 public:
  Cublas(cudaStream_t stream, bool tf32) : stream_(stream), tf32_(tf32) {
    cublasLtHandle_t handle = nullptr;
    TERCEL_CHECK(cublasLtCreate(&handle));
    handle_.reset(handle);
  }

  std::vector<Algorithm> list_algorithms(const ConvProblem& problem) override {
    constexpr int most_listed = 6;
    const auto product = std::make_shared<const Product>(problem, tf32_);
    std::vector<cublasLtMatmulHeuristicResult_t> found(most_listed);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_.get(), product->operation.get(), product->left.get(), product->right.get(), product->result.get(),
        product->result.get(), describe_preference(problem.alignment).get(), most_listed, found.data(), &count);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    found.resize(count);
    std::vector<Algorithm> algorithms;
    for (const cublasLtMatmulHeuristicResult_t& one : found) {
      if (one.state == CUBLAS_STATUS_SUCCESS) algorithms.emplace_back([call = prepare(product, one)] { return call; });
    }
    return algorithms;
  }

 private:
  LibraryCall prepare(const std::shared_ptr<const Product>& product,
                      const cublasLtMatmulHeuristicResult_t& found) const {
    const auto run = [this, product, found](const float* a, const float* b, float* result, void* workspace) {
      const float one = 1, zero = 0;
      const Product& p = *product;
      TERCEL_CHECK(cublasLtMatmul(handle_.get(), p.operation.get(), &one, p.weights_on_left ? b : a, p.left.get(),
                                  p.weights_on_left ? a : b, p.right.get(), &zero, result, p.result.get(), result,
                                  p.result.get(), &found.algo, workspace, found.workspaceSize, stream_));
    };
    return {"cublas", found.workspaceSize, run};
  }

  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  cudaStream_t stream_;
  bool tf32_;
};

}  // namespace

std::unique_ptr<Library> open_cublas(cudaStream_t stream, bool tf32) { return std::make_unique<Cublas>(stream, tf32); }
size_t cublas_version() { return cublasLtGetVersion(); }

}  // namespace tercel::cuda
