#include "core/cuda/memory.h"

namespace tercel::cuda {

size_t input_bank_bytes(const Plan& plan) {
  Offsets offsets;
  for (const Tensor input : plan.graph().inputs()) offsets.add(input.type().bytes());
  return offsets.total();
}

MemoryLayout::MemoryLayout(Lowering& lowering) {
  Offsets offsets;
  offsets.add(lowering.plan.arena_bytes());
  banks_ = offsets.add(input_banks * input_bank_bytes(lowering.plan));
  const size_t variables = offsets.total();
  size_t parameter_bytes = 0;
  for (Buffer& buffer : lowering.plan.buffers()) {
    if (buffer.is_variable()) buffer.offset = offsets.add(buffer.bytes);
    if (buffer.leaf.is("parameter")) parameter_bytes += buffer.bytes;
    buffers_.push_back(&buffer);
  }
  for (Table& table : lowering.tables) {
    table.buffer.offset = offsets.add(table.buffer.bytes);
    buffers_.push_back(&table.buffer);
  }
  bytes_ = offsets.total();
  // The arena holds each parameter's gradient, or in inference its folded copy, and the partial results of sums.
  constexpr size_t partial_bytes = 64 << 20;
  fixed_bytes_ = bytes_ - variables + std::min(parameter_bytes + partial_bytes, lowering.plan.arena_bytes());
}

std::byte* MemoryLayout::bind(std::byte* block) const {
  for (Buffer* buffer : buffers_) buffer->data = block + buffer->offset;
  return block + banks_;
}

Error MemoryLayout::shortage(int64_t batch, size_t free_bytes) const {
  // Another batch gets other algorithms, with other workspaces.
  constexpr double margin = 0.7;
  const double room = static_cast<double>(free_bytes) - static_cast<double>(spare_bytes + fixed_bytes_);
  const double share = std::min(room / static_cast<double>(bytes_ - fixed_bytes_ + 1), 1.0);
  const auto fits = static_cast<int64_t>(margin * share * static_cast<double>(batch));
  return Error("cuda: a batch of {} needs {} MB, and the GPU has {} MB free; {}", batch, (bytes_ + spare_bytes) >> 20,
               free_bytes >> 20,
               fits > 0 ? fmt::format("a batch of {} fits", fits)
                        : "even a batch of 1 may not fit, so free some, or use the device cpu");
}

}  // namespace tercel::cuda
