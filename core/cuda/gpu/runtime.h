#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <vector>

// CUDA's objects with owners, and its statuses as exceptions.

#define TERCEL_CHECK(call) ::tercel::cuda::check(call, #call)

namespace tercel::cuda {

// Throws an Error that names the call, which is the text up to its first bracket.
void check(cudaError_t status, const char* call);
[[noreturn]] void fail(const char* call, const char* reason);

// A failure to release has no remedy, and one that matters is sticky, so the next call reports it.
template <auto release>
struct Releaser {
  void operator()(auto* handle) const { static_cast<void>(release(handle)); }
};
template <class Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using DeviceMemory = Owned<std::byte*, cudaFree>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;
using CapturedGraph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

Stream make_stream();
Event make_event(unsigned flags = cudaEventDisableTiming);
// Empty if the GPU has too little memory left.
DeviceMemory try_allocate(size_t bytes);
PinnedMemory allocate_pinned(size_t bytes);
// Waits for `end`.
double seconds_between(const Event& start, const Event& end);

// Records what `enqueue` puts on the stream, and runs none of it.
CapturedGraph capture(cudaStream_t stream, const std::function<void()>& enqueue);
// The same for `enqueue(0)`, `enqueue(1)`..., where each follows only those that `dependencies` lists for it.
CapturedGraph capture_branches(cudaStream_t stream, const std::vector<std::vector<int>>& dependencies,
                               const std::function<void(int)>& enqueue);
// During a capture: has each launch of the graph record the event at this point.
void record_in_graph(const Event& event, cudaStream_t stream);

}  // namespace tercel::cuda
