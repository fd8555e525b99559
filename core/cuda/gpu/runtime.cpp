#include "core/cuda/gpu/runtime.h"

#include <algorithm>

#include "core/base/error.h"

// CUDA 13 gave the plain names to the forms that take edge data.
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

namespace tercel::cuda {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

// The nodes that the next one captured would follow.
Nodes capture_frontier(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  TERCEL_CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count));
  if (status != cudaStreamCaptureStatusActive) throw Error("cuda: a step broke the capture of its graph");
  return {nodes, nodes + count};
}

void set_capture_frontier(cudaStream_t stream, Nodes nodes) {
  // CUDA refuses a node that is listed twice.
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  TERCEL_CHECK(cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(),
                                                   cudaStreamSetCaptureDependencies));
}

}  // namespace

void fail(const char* call, const char* reason) {
  const std::string_view text = call;
  throw Error("cuda: {} failed: {}", text.substr(0, text.find('(')), reason);
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // or the next launch would report it again
  fail(call, cudaGetErrorString(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  TERCEL_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  TERCEL_CHECK(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

DeviceMemory try_allocate(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, std::max<size_t>(bytes, 1));
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());  // or the next launch would report it
    return {};
  }
  check(status, "cudaMalloc");
  return DeviceMemory(static_cast<std::byte*>(memory));
}

PinnedMemory allocate_pinned(size_t bytes) {
  void* memory = nullptr;
  TERCEL_CHECK(cudaMallocHost(&memory, std::max<size_t>(bytes, 1)));
  std::fill_n(static_cast<std::byte*>(memory), bytes, std::byte{0});
  return PinnedMemory(static_cast<std::byte*>(memory));
}

double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  TERCEL_CHECK(cudaEventSynchronize(end.get()));
  TERCEL_CHECK(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
  return milliseconds / 1e3;
}

CapturedGraph capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  // Relaxed, so that other threads may use the GPU meanwhile.
  TERCEL_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  std::exception_ptr failure;
  try {
    enqueue();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t nodes = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &nodes);
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(nodes);
  if (failure) {
    static_cast<void>(cudaGetLastError());
    std::rethrow_exception(failure);
  }
  check(status, "cudaStreamEndCapture");

  cudaGraphExec_t graph = nullptr;
  TERCEL_CHECK(cudaGraphInstantiate(&graph, nodes, 0));
  return CapturedGraph(graph);
}

CapturedGraph capture_branches(cudaStream_t stream, const std::vector<std::vector<int>>& dependencies,
                               const std::function<void(int)>& enqueue) {
  return capture(stream, [&] {
    std::vector<Nodes> ends;
    for (int i = 0; i < std::ssize(dependencies); ++i) {
      Nodes before;
      for (const int earlier : dependencies[i]) before.append_range(ends[earlier]);
      set_capture_frontier(stream, before);
      enqueue(i);
      ends.push_back(capture_frontier(stream));
    }
  });
}

void record_in_graph(const Event& event, cudaStream_t stream) {
  TERCEL_CHECK(cudaEventRecordWithFlags(event.get(), stream, cudaEventRecordExternal));
}

}  // namespace tercel::cuda
