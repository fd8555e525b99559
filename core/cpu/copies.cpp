// Steps for slice, pad and concat, a run of elements at a time.

#include "core/cpu/lowering.h"
#include "core/plan/bodies.h"

namespace tercel::cpu {

bool emit_copy(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("slice") && !tensor.is("pad") && !tensor.is("concat")) return false;
  struct Run {
    int source_length, from, to, count;
  };
  std::vector<Run> runs;  // one for each input
  if (tensor.is("concat")) {
    const ConcatBody parts = concat_body(tensor);
    for (size_t i = 0; i < tensor.inputs().size(); ++i) {
      const int count = parts.starts[i + 1] - parts.starts[i];
      runs.push_back({count, 0, parts.starts[i], count});
    }
  } else {
    const auto [length, source_length, shift] = shift_body(tensor);
    runs.push_back({source_length, std::max(shift, 0), std::max(-shift, 0), std::min(length, source_length)});
  }

  Step& step = lowering.plan.add_step(tensor.op().name, tensor);
  const BodyPlaces places(step, tensor);
  const int64_t length = row_length(tensor, tensor), rows = tensor.size() / length;
  Slices slices{rows, places.inputs};
  slices.places.push_back(places.result);
  lowering.define(step, lowering.workers_for(tensor.size() / 4), slices, [=, pads = tensor.is("pad")](Worker worker) {
    const Range mine = worker.share(rows);
    float* to = worker.at(places.result);
    if (pads) std::fill_n(to + mine.first * length, mine.size() * length, 0.0F);
    for (size_t i = 0; i < runs.size(); ++i) {
      const Run run = runs[i];
      const float* from = worker.at(places.inputs[i]) + run.from;
      // For a few floats, a call for each row would cost more than a pass for each column.
      if (run.count <= 4) {
        for (int column = 0; column < run.count; ++column) {
          for (int64_t row = mine.first; row < mine.last; ++row)
            to[row * length + run.to + column] = from[row * run.source_length + column];
        }
        continue;
      }
      for (int64_t row = mine.first; row < mine.last; ++row)
        std::copy_n(from + row * run.source_length, run.count, to + row * length + run.to);
    }
  });
  return true;
}

}  // namespace tercel::cpu
