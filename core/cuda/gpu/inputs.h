#pragma once

#include <array>

#include "core/cuda/gpu/runtime.h"
#include "core/cuda/memory.h"

namespace tercel::cuda {

// Carries a program's inputs to the GPU. The caller fills pinned memory, and a stream of its own copies that to one of
// two banks on the GPU while a run reads the other.
class InputBanks {
 public:
  static constexpr int banks = input_banks;

  // `memory` is on the GPU, and holds all the banks.
  InputBanks(Plan& plan, std::byte* memory);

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
