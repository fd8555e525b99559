// Steps for sum.

#include "core/cpu/sums.h"

#include <numeric>

#include "core/cpu/separable.h"
#include "core/passes/spread.h"

namespace tercel::cpu {
namespace {

// Rows much narrower than a vector are summed several side by side.
int rows_abreast(const Spread& spread) { return spread.period < 8 ? std::gcd(spread.repeat, 32) : 1; }

}  // namespace

ChannelSums::ChannelSums(const Lowering& lowering, Step& step, int workers, int channels)
    : workers_(workers),
      channels_(channels),
      scratch_(scratch_for(step, sizeof(float) * 2 * (channels + lowering.kernels.lanes))),
      totals_(step, workers, sizeof(double) * 2 * channels) {}

void ChannelSums::add(decltype(Kernels::sum_rows) kernel, const Rows& rows, Worker worker) const {
  auto* totals = totals_.of<double>(worker.index);
  if (worker.begins) std::fill_n(totals, 2 * channels_, 0.0);
  kernel(rows, worker.at(scratch_), totals);
}

double ChannelSums::total(int term, int channel) const {
  double sum = 0;
  for (int worker = 0; worker < workers_; ++worker) sum += of(worker)[term * channels_ + channel];
  return sum;
}

Step& ChannelSums::merge_step(Lowering& lowering, Tensor tensor) const {
  Step& step = lowering.plan.add_step("merge", tensor);
  step.read(totals_.place());
  return step;
}

bool emit_sum(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("sum")) return false;
  if (emit_separable(lowering, tensor)) return true;
  const Spread spread = spread_of(tensor.shape(), tensor.input(0).shape());
  const int abreast = rows_abreast(spread);
  const int width = spread.period * abreast;
  const int64_t count = spread.repeat / abreast;
  const auto kernel = lowering.kernels.sum_rows;
  Step& step = lowering.plan.add_step("sum", tensor);
  const Place x = step.read(tensor.input(0));
  const int workers = lowering.workers_for(tensor.input(0).size() / 4);
  const ChannelSums sums(lowering, step, workers, width);
  const auto fold = [=](const auto& column_total, float* y) {
    for (int c = 0; c < spread.period; ++c) {
      double total = 0;
      for (int column = c; column < width; column += spread.period) total += column_total(column);
      y[c] = static_cast<float>(total);
    }
  };

  // A sample's own sum is never divided, so that it is the same in any batch.
  if (spread.outer > 1 || (tensor.rank() > 1 && spread.period > 1 && tensor.dim(0) == tensor.input(0).dim(0))) {
    const Place y = step.write(tensor);
    lowering.define(step, workers, {spread.outer, {x, y}}, [=](Worker worker) {
      const Range outer = worker.share(spread.outer);
      worker.begins = true;  // each has sums of its own
      for (int64_t i = outer.first; i < outer.last; ++i) {
        sums.add(kernel, {count, width, worker.at(x) + i * count * width}, worker);
        fold([&](int column) { return sums.of(worker.index)[column]; }, worker.at(y) + i * spread.period);
      }
    });
    return true;
  }
  lowering.define(step, workers, {count, {x}, ChannelSums::rows_worth_a_call}, [=](Worker worker) {
    const Range mine = worker.share(count);
    sums.add(kernel, {mine.size(), width, worker.at(x) + mine.first * width}, worker);
  });
  Step& merge = sums.merge_step(lowering, tensor);
  lowering.define(merge, 1, [=, y = merge.write(tensor)](Worker) {
    fold([&](int column) { return sums.total(0, column); }, y.data());
  });
  return true;
}

}  // namespace tercel::cpu
