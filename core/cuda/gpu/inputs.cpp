#include "core/cuda/gpu/inputs.h"

#include <utility>

namespace tercel::cuda {

InputBanks::InputBanks(Plan& plan, std::byte* memory)
    : memory_(memory), bank_bytes_(input_bank_bytes(plan)), pinned_(allocate_pinned(bank_bytes_)) {
  Offsets offsets;
  for (const Tensor input : plan.graph().inputs()) {
    const size_t offset = offsets.add(input.type().bytes());
    inputs_.push_back({plan.place(input).buffer, offset, {input.type(), pinned_.get() + offset}});
  }
}

const View& InputBanks::edit(size_t index) {
  TERCEL_CHECK(cudaEventSynchronize(sent_.get()));
  inputs_[index].stale.fill(true);
  return inputs_[index].host;
}

void InputBanks::send() {
  current_ = (current_ + 1) % banks;
  TERCEL_CHECK(cudaStreamWaitEvent(stream_.get(), last_read_[current_].get()));
  // Neighbours travel together, since each copy costs microseconds however small it is.
  for (size_t first = 0, last = 0; first < inputs_.size(); first = ++last) {
    while (last < inputs_.size() && std::exchange(inputs_[last].stale[current_], false)) ++last;
    if (last == first) continue;
    const size_t start = inputs_[first].offset, end = last < inputs_.size() ? inputs_[last].offset : bank_bytes_;
    TERCEL_CHECK(cudaMemcpyAsync(memory_ + current_ * bank_bytes_ + start, pinned_.get() + start, end - start,
                                 cudaMemcpyHostToDevice, stream_.get()));
  }
  TERCEL_CHECK(cudaEventRecord(sent_.get(), stream_.get()));
}

void InputBanks::bind(int bank) {
  for (const Input& input : inputs_) input.buffer->data = memory_ + bank * bank_bytes_ + input.offset;
}

void InputBanks::read_on(cudaStream_t stream, const std::function<void()>& enqueue) {
  TERCEL_CHECK(cudaStreamWaitEvent(stream, sent_.get()));
  enqueue();
  TERCEL_CHECK(cudaEventRecord(last_read_[current_].get(), stream));
}

}  // namespace tercel::cuda
