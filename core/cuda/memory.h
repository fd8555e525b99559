#pragma once

#include "core/base/error.h"
#include "core/cuda/lowering.h"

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

// A run reads its inputs from one bank while the next are copied to the other.
constexpr int input_banks = 2;
size_t input_bank_bytes(const Plan& plan);

// All of a program's memory on the GPU, as one block: the arena, the banks of inputs, then the variables and tables.
class MemoryLayout {
 public:
  // What must stay free beside the block, for the captured graphs and the code of the libraries' kernels.
  static constexpr size_t spare_bytes = 256 << 20;

  explicit MemoryLayout(Lowering& lowering);

  size_t bytes() const { return bytes_; }
  // Points every buffer into the block, and returns where the banks start.
  std::byte* bind(std::byte* block) const;
  // For a GPU that has only `free_bytes`. It names a batch that fits.
  Error shortage(int64_t batch, size_t free_bytes) const;

 private:
  std::vector<Buffer*> buffers_;
  size_t banks_ = 0, bytes_ = 0;
  size_t fixed_bytes_ = 0;  // what no smaller batch would save
};

}  // namespace tercel::cuda
