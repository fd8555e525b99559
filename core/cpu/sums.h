#pragma once

#include "core/cpu/lowering.h"

namespace tercel::cpu {

// Sums by channel in two steps: each worker's rows, then the workers in order.
class ChannelSums {
 public:
  // Fewer would spend their time in setting up.
  static constexpr int rows_worth_a_call = 64;

  ChannelSums(const Lowering& lowering, Step& step, int workers, int channels);

  // The worker's totals, [term][channel], start again where it begins.
  void add(decltype(Kernels::sum_rows) kernel, const Rows& rows, Worker worker) const;
  const double* of(int worker) const { return totals_.of<double>(worker); }
  double total(int term, int channel) const;

  Step& merge_step(Lowering& lowering, Tensor tensor) const;

 private:
  int workers_, channels_;
  Place scratch_;
  PerWorker totals_;
};

}  // namespace tercel::cpu
