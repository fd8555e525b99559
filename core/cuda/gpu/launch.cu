// The three loops that run bodies on a GPU. See kernels/body.h.

#include <cub/warp/warp_reduce.cuh>

#include "core/cuda/gpu/launch.h"

namespace tercel::cuda {
namespace {

constexpr int map_threads = 256;
constexpr int warp_size = 32;

// Bodies index arrays among their arguments; __grid_constant__ lets them do so without a copy for each thread.
template <class Body>
__global__ void __launch_bounds__(map_threads) run_map(const __grid_constant__ Body body) {
  const auto count = static_cast<unsigned>(body.count);
  for (unsigned i = blockIdx.x * map_threads + threadIdx.x; i < count; i += gridDim.x * map_threads) body(i);
}

// Adds up the threads of each column of a strip, one warp to a column. Lane 0 of warp `column` gets the total.
template <class Total>
__device__ Total sum_columns(const Total& mine, int strip_width) {
  using Reduce = cub::WarpReduce<Total>;
  constexpr int warps = SumLayout::threads / warp_size;
  __shared__ Total values[SumLayout::threads + warps];
  __shared__ typename Reduce::TempStorage storage[warps];
  const int height = SumLayout::threads / strip_width, warp = threadIdx.x / warp_size;
  values[threadIdx.x % strip_width * (height + 1) + threadIdx.x / strip_width] = mine;
  __syncthreads();
  Total total{};
  if (warp >= strip_width) return total;
#pragma unroll 1
  for (int i = threadIdx.x % warp_size; i < height; i += warp_size) total = total + values[warp * (height + 1) + i];
  return Reduce(storage[warp]).Reduce(total, [](const Total& a, const Total& b) { return a + b; });
}

// Whether this block is the last of `count` to call. If so it sees all that the others wrote before they did.
__device__ bool arrives_last(unsigned* arrivals, unsigned count) {
  __threadfence();
  __syncthreads();
  // atomicInc wraps to zero, ready for the next launch.
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(arrivals, count - 1) == count - 1);
  if (last) __threadfence();
  return last;
}

template <class Body>
__global__ void __launch_bounds__(SumLayout::threads) run_sum(const __grid_constant__ Sum<Body> sum) {
  using Total = typename Body::Total;
  const SumLayout& layout = sum.layout;
  const int width = layout.strip_width(), height = SumLayout::threads / width;
  const int strip = blockIdx.x, slice = blockIdx.y;
  const int group = strip / layout.group_strips(), first_column = strip % layout.group_strips() * width;
  const int x = threadIdx.x % width, y = threadIdx.x / width, warp = threadIdx.x / warp_size;
  const bool holds_total = threadIdx.x % warp_size == 0 && warp < width;

  Total total{};
  if (first_column + x < layout.columns) {
    const auto terms = sum.body.column(group, first_column + x);
    const auto rows = static_cast<unsigned>(layout.rows);
    // A body with a large total has enough loads in flight, and few registers to spare.
#pragma unroll(sizeof(Total) > 32 ? 1 : 4)
    for (unsigned row = slice * height + y; row < rows; row += layout.slices * height) total = total + terms(row);
  }
  total = sum_columns(total, width);

  if (layout.slices > 1) {
    Total* partial = static_cast<Total*>(layout.partial) + strip * layout.slices * width;
    if (holds_total) partial[slice * width + warp] = total;
    if (!arrives_last(layout.arrivals + strip, layout.slices)) return;
    total = {};
#pragma unroll 4
    for (int other = y; other < layout.slices; other += height) total = total + Total(partial[other * width + x]);
    total = sum_columns(total, width);
  }
  if (holds_total && first_column + warp < layout.columns) sum.body.finish(group, first_column + warp, total);
}

template <int threads>
struct BlockTeam {
  template <class Work>
  TERCEL_PORTABLE void for_each(int count, const Work& work) const {
#ifdef __CUDA_ARCH__
    for (int i = threadIdx.x; i < count; i += threads) work(i);
    __syncthreads();
#endif
  }
};

template <class Body>
__global__ void __launch_bounds__(Body::threads, Body::resident_blocks) run_tiles(const __grid_constant__ Body body) {
  static_assert(Body::threads * Body::resident_blocks <= 1024, "a multiprocessor of sm_75 holds no more");
  extern __shared__ float4 shared[];
  body(BlockTeam<Body::threads>(), blockIdx.x, reinterpret_cast<float*>(shared));
}

template <MapBody Body>
void launch(const Body& body, cudaStream_t stream) {
  constexpr int most_blocks = 1 << 16;
  run_map<<<least(divide_up(body.count, map_threads), most_blocks), map_threads, 0, stream>>>(body);
}

template <class Body>
void launch(const Sum<Body>& sum, cudaStream_t stream) {
  run_sum<<<dim3(sum.layout.strips(), sum.layout.slices), SumLayout::threads, 0, stream>>>(sum);
}

template <TileBody Body>
void launch(const Body& body, cudaStream_t stream) {
  TERCEL_CHECK(cudaFuncSetAttribute(run_tiles<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes));
  run_tiles<<<body.blocks, Body::threads, body.shared_bytes(), stream>>>(body);
}

}  // namespace

void launch_kernel(const Kernel& kernel, cudaStream_t stream) {
  std::visit([&](const auto& body) { launch(body, stream); }, kernel);
  check(cudaGetLastError(), "launching a kernel");
}

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, run_map<PixelsBody>);
  static_cast<void>(cudaGetLastError());  // or the next launch would report it again
  return status;
}

}  // namespace tercel::cuda
