#pragma once

#include <array>

#include "core/cuda/gpu/runtime.h"
#include "core/plan/plan.h"

namespace tercel::cuda {

// Offsets in one block of memory, each on a boundary that suits any kernel.
class Offsets {
 public:
  size_t add(size_t bytes) {
    constexpr size_t alignment = 256;
    const size_t offset = total_;
    total_ += (bytes + alignment - 1) / alignment * alignment;
    return offset;
  }
  size_t total() const { return total_; }

 private:
  size_t total_ = 0;
};

// Carries a program's inputs to the GPU. The caller fills pinned memory, and a stream of its own copies that to one of
// two banks on the GPU while a run reads the other.
class InputBanks {
 public:
  static constexpr int banks = 2;

  // `memory` is on the GPU, and holds `device_bytes(plan)`.
  InputBanks(Plan& plan, std::byte* memory);
  static size_t device_bytes(const Plan& plan);

  // Waits until the last contents have left.
  const View& edit(size_t index);
  // Switches to the other bank, and starts to copy the inputs that it lacks.
  void send();
  int current() const { return current_; }
  // Points the plan's input buffers at a bank.
  void bind(int bank);
  // `enqueue` puts work on `stream` that reads the current bank.
  void read_on(cudaStream_t stream, const std::function<void()>& enqueue);

 private:
  struct Input {
    Buffer* buffer;
    size_t offset;
    View host;
    std::array<bool, banks> stale{true, true};
  };

  std::byte* memory_;
  size_t bank_bytes_;
  PinnedMemory pinned_;
  std::vector<Input> inputs_;
  Stream stream_ = make_stream();
  Event sent_ = make_event();
  std::array<Event, banks> last_read_{make_event(), make_event()};
  int current_ = 0;
};

}  // namespace tercel::cuda
