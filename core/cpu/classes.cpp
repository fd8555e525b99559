// The step for arg_max(resize(logits)), the end of a segmentation network in inference. The enlarged logits are never
// stored.

#include "core/cpu/classes.h"

#include <utility>

#include "core/ops/resizing.h"

namespace tercel::cpu {
namespace {

// Along one axis, the runs of outputs that lie between the same two inputs.
struct Cells {
  Cells(const ResizeAxis& axis, int lanes) : shares(axis.out + lanes) {
    for (int output = 0; output < axis.out; ++output) {
      const auto [low, high, share] = axis.source(output);
      if (list.empty() || list.back().low != low || list.back().high != high) list.push_back({low, high, output, 0});
      ++list.back().count;
      shares[output] = share;
    }
  }

  std::vector<CellRow::Cell> list;
  std::vector<float> shares;
};

}  // namespace

void emit_resized_classes(Lowering& lowering, Tensor tensor) {
  const Tensor resized = tensor.input(0);
  const Resizing size = resizing_of(resized);
  const Cells down(size.height, 0), across(size.width, lowering.kernels.lanes);
  Step& step = lowering.plan.add_step("resized_arg_max", tensor);
  const Place x = step.read(resized.input(0)), y = step.write(tensor);
  const Place scratch = scratch_for(step, sizeof(int32_t) * (2 * size.width.in + size.channels));
  const int64_t small_row = int64_t{size.width.in} * size.channels, rows = std::ssize(down.list);

  const int workers = lowering.workers_for(resized.input(0).size() + tensor.size() / 4);
  lowering.define(step, workers, {size.batch, {x, y}}, [=, &kernels = lowering.kernels](Worker worker) {
    // The winners of two rows of logits, each of which serves the cells above it and those below.
    int64_t held[2]{-1, -1};
    const auto line = [&](int64_t row) {
      const float* logits = worker.at(x) + row * small_row;
      int32_t* winners = worker.at<int32_t>(scratch) + row % 2 * size.width.in;
      if (std::exchange(held[row % 2], row) != row) kernels.arg_max_row(logits, size.width.in, size.channels, winners);
      return CellRow::Line{logits, winners};
    };
    const Range mine = worker.share(size.batch * rows);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      const int64_t sample = i / rows;
      const CellRow::Cell cell = down.list[i % rows];
      kernels.classify_cells({.upper = line(sample * size.height.in + cell.low),
                              .lower = line(sample * size.height.in + cell.high),
                              .classes = size.channels,
                              .first = across.list.data(),
                              .last = across.list.data() + across.list.size(),
                              .across = across.shares.data(),
                              .down = &down.shares[cell.first],
                              .width = size.width.out,
                              .rows = cell.count,
                              .candidates = worker.at<int32_t>(scratch) + int64_t{2} * size.width.in,
                              .result = worker.at(y) + (sample * size.height.out + cell.first) * size.width.out});
    }
  });
}

}  // namespace tercel::cpu
