#pragma once

#include <span>

#include "core/cpu/int8/kernels.h"
#include "core/cpu/task.h"

namespace tercel::cpu {

// How the weights of an int8 convolution lie for its kernel, and where its sums start.
class Packing {
 public:
  explicit Packing(const Window& window);

  int groups() const { return window_.is_depthwise() ? 1 : window_.groups; }
  int channels() const { return window_.out_channels / groups(); }
  int depth() const;
  // For a ByteProduct of a window that has no padding; empty unless its inputs are gathered.
  std::vector<int32_t> fours() const;

  // These leave room for the widest kernels, so that the choice can wait until the weights are known.
  int64_t padded_channels() const { return round_up(channels(), widest_block); }
  int64_t channel_bytes() const { return window_.is_depthwise() ? 2 * (1 + depth()) : depth(); }
  int64_t group_bytes() const { return padded_channels() * channel_bytes(); }
  int64_t starts_per_table() const { return groups() * padded_channels(); }

  // Whether every filter of these levels suits the kernels that sum in 16 bits.
  bool fits_16_bits(const float* levels) const;
  // Fills [groups][group_bytes], and [table][starts_per_table] for each list of segments in `tables`.
  void pack(const Int8Kernels& kernels, const float* levels, const float* zero,
            std::span<const std::span<const Segment>> tables, int8_t* weights, int32_t* starts) const;

 private:
  static constexpr int widest_block = 64;

  int filter_size() const { return window_.taps() * window_.group_inputs(); }
  void pack_dense(const Int8Kernels& kernels, const float* filter, int channel, int8_t* group) const;
  // Returns what its sum lacks.
  int32_t pack_depthwise(const Int8Kernels& kernels, const float* filter, int channel, int8_t* blocks) const;

  Window window_;
  int run_, padded_run_;  // a filter is cut into runs, each padded with zeros
};

}  // namespace tercel::cpu
