// Steps that pass over [rows, channels]: sums, and batch normalisation in training.

#include <numeric>

#include "core/cpu/lowering.h"
#include "core/passes/spread.h"

namespace tercel::cpu {
namespace {

size_t sum_scratch_bytes(const Lowering& lowering, int channels) {
  return sizeof(float) * 2 * (channels + lowering.kernels.lanes);
}

// Sums by channel in two steps: each worker's rows, then the workers in order.
class ChannelSums {
 public:
  ChannelSums(Lowering& lowering, Step& step, int workers, int channels)
      : workers_(workers),
        channels_(channels),
        scratch_(step, workers, sum_scratch_bytes(lowering, channels)),
        totals_(step, workers, sizeof(double) * 2 * channels) {}

  void add(decltype(Kernels::sum_rows) kernel, const Rows& rows, Worker worker) const {
    kernel(rows, scratch_.of(worker.index), totals_.of<double>(worker.index));
  }

  Step& merge_step(Lowering& lowering, Tensor tensor) const {
    Step& step = lowering.plan.add_step("merge", tensor);
    step.read(totals_.place());
    return step;
  }

  double total(int term, int channel) const {
    double sum = 0;
    for (int worker = 0; worker < workers_; ++worker) sum += totals_.of<double>(worker)[term * channels_ + channel];
    return sum;
  }

 private:
  int workers_, channels_;
  PerWorker scratch_, totals_;
};

float inverse_deviation(float variance, double epsilon) {
  return static_cast<float>(1 / std::sqrt(variance + epsilon));
}

// What the three normalisation steps read, and a worker's share of it.
struct Normalisation {
  Normalisation(Lowering& lowering, Step& step, Tensor op, int x_index, const NormaliseGradPattern& parts)
      : channels(static_cast<int>(op.input(0).dim(-1))),
        count(op.input(0).size() / channels),
        workers(lowering.workers_for(op.input(0).size() / 2)),
        epsilon(op.attributes().real("epsilon")),
        activation(parts.activation),
        x(step.read(op.input(x_index))),
        moments(step.read(op.input(x_index + 1))),
        dy(step.read(parts.dy)),
        gain(step.read(parts.gain)),
        shift(step.read(parts.shift)),
        tables(step, workers, sizeof(float) * 3 * channels) {}

  Rows rows(Worker worker) const {
    float* scale = tables.of(worker.index);
    for (int c = 0; c < channels; ++c) scale[c] = (gain ? gain.data()[c] : 1) * inverse(c);
    // Without an activation z is not used, and any numbers will do for its shift.
    return {worker.share(count).size(),
            channels,
            x.data() + start(worker),
            dy ? dy.data() + start(worker) : nullptr,
            moments.data(),
            scale,
            shift ? shift.data() : scale,
            activation};
  }
  int64_t start(Worker worker) const { return worker.share(count).first * channels; }
  float inverse(int channel) const { return inverse_deviation(moments.data()[channels + channel], epsilon); }

  int channels;
  int64_t count;
  int workers;
  double epsilon;
  Activation activation;
  Place x, moments, dy, gain, shift;
  PerWorker tables;
};

// Sums are taken about the first row, which is near the mean, so that the variance does not cancel away.
void emit_moments(Lowering& lowering, Tensor tensor) {
  const auto channels = static_cast<int>(tensor.dim(1));
  const int64_t count = tensor.input(0).size() / channels;
  Step& step = lowering.plan.add_step("moments", tensor);
  const Place x = step.read(tensor.input(0));
  const int workers = lowering.workers_for(tensor.input(0).size() / 4);
  const ChannelSums sums(lowering, step, workers, channels);
  lowering.define(step, workers, [=, kernel = lowering.kernels.moment_sums](Worker worker) {
    const Range mine = worker.share(count);
    sums.add(kernel,
             {.count = mine.size(), .channels = channels, .x = x.data() + mine.first * channels, .mean = x.data()},
             worker);
  });

  Step& merge = sums.merge_step(lowering, tensor);
  merge.read(x);
  lowering.define(merge, 1, [=, moments = merge.write(tensor)](Worker) {
    for (int c = 0; c < channels; ++c) {
      const double offset = sums.total(0, c) / static_cast<double>(count);
      moments.data()[c] = static_cast<float>(x.data()[c] + offset);
      moments.data()[channels + c] =
          static_cast<float>(std::max(sums.total(1, c) / static_cast<double>(count) - offset * offset, 0.0));
    }
  });
}

void emit_forward(Lowering& lowering, Tensor tensor, const NormalisePattern& match) {
  Step& step = lowering.plan.add_step("normalise", tensor);
  const Tensor op = match.normalise;
  const Normalisation n(lowering, step, op, 0,
                        {.gain = op.input(2), .shift = op.input(3), .activation = match.activation});
  lowering.define(step, n.workers, [n, y = step.write(tensor), kernel = lowering.kernels.normalise](Worker worker) {
    kernel(n.rows(worker), y.data() + n.start(worker));
  });
}

void emit_grad_sums(Lowering& lowering, Tensor tensor) {
  Step& step = lowering.plan.add_step("normalise_sums", tensor);
  const Normalisation n(lowering, step, tensor, 1, match_normalise_grad(tensor, lowering.fuse));
  const ChannelSums sums(lowering, step, n.workers, n.channels);
  lowering.define(step, n.workers, [=, kernel = lowering.kernels.grad_sums](Worker worker) {
    sums.add(kernel, n.rows(worker), worker);
  });

  Step& merge = sums.merge_step(lowering, tensor);
  merge.read(n.moments);
  lowering.define(merge, 1, [=, result = merge.write(tensor)](Worker) {
    for (int c = 0; c < n.channels; ++c) {
      result.data()[c] = static_cast<float>(sums.total(0, c));
      result.data()[n.channels + c] = static_cast<float>(sums.total(1, c) * n.inverse(c));
    }
  });
}

void emit_grad(Lowering& lowering, Tensor tensor) {
  Step& step = lowering.plan.add_step("normalise_grad", tensor);
  const Place dx = step.write(tensor);
  NormaliseGradPattern parts = match_normalise_grad(tensor, lowering.fuse);
  parts.gain = tensor.input(3);
  const Normalisation n(lowering, step, tensor, 1, parts);
  step.may_overwrite(n.dy);
  lowering.define(step, n.workers,
                  [=, sums = step.read(tensor.input(4)), kernel = lowering.kernels.normalise_grad](Worker worker) {
                    float* offset = n.tables.of(worker.index) + n.channels;
                    float* slope = offset + n.channels;
                    for (int c = 0; c < n.channels; ++c) {
                      offset[c] = sums.data()[c] / static_cast<float>(n.count);
                      slope[c] = sums.data()[n.channels + c] * n.inverse(c) / static_cast<float>(n.count);
                    }
                    kernel(n.rows(worker), offset, slope, dx.data() + n.start(worker));
                  });
}

// Rows much narrower than a vector are summed several side by side.
int rows_abreast(const Spread& spread) { return spread.period < 8 ? std::gcd(spread.repeat, 32) : 1; }

}  // namespace

bool emit_normalise(Lowering& lowering, Tensor tensor) {
  if (tensor.is("moments")) {
    emit_moments(lowering, tensor);
  } else if (tensor.is("normalise_sums")) {
    emit_grad_sums(lowering, tensor);
  } else if (tensor.is("normalise_grad")) {
    emit_grad(lowering, tensor);
  } else if (const auto match = match_normalise(tensor, lowering.plan.uses(), lowering.fuse)) {
    emit_forward(lowering, tensor, *match);
  } else {
    return false;
  }
  return true;
}

bool emit_neighbour_sum(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("neighbour_sum")) return false;
  const auto channels = static_cast<int>(tensor.dim(-1)),
             radius = static_cast<int>(tensor.attributes().integer("radius"));
  Step& step = lowering.plan.add_step("neighbour_sum", tensor);
  const Place x = step.read(tensor.input(0)), y = step.write(tensor);
  const int workers = lowering.workers_for(tensor.size());
  const PerWorker scratch(step, workers, sizeof(float) * (channels + 2 * radius));
  lowering.define(step, workers,
                  [=, rows = tensor.size() / channels, kernel = lowering.kernels.neighbour_sum](Worker worker) {
                    const Range mine = worker.share(rows);
                    kernel({mine.size(), channels, x.data() + mine.first * channels}, radius, scratch.of(worker.index),
                           y.data() + mine.first * channels);
                  });
  return true;
}

bool emit_sum(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("sum")) return false;
  const Spread spread = spread_of(tensor.shape(), tensor.input(0).shape());
  const int abreast = rows_abreast(spread);
  const int width = spread.period * abreast;
  const int64_t count = spread.repeat / abreast;
  const auto kernel = lowering.kernels.sum_rows;
  Step& step = lowering.plan.add_step("sum", tensor);
  const Place x = step.read(tensor.input(0));
  const int workers = lowering.workers_for(tensor.input(0).size() / 4);
  const auto fold = [=](const auto& column_total, float* y) {
    for (int c = 0; c < spread.period; ++c) {
      double total = 0;
      for (int column = c; column < width; column += spread.period) total += column_total(column);
      y[c] = static_cast<float>(total);
    }
  };

  if (spread.outer > 1 || workers == 1) {
    const PerWorker scratch(step, workers, sum_scratch_bytes(lowering, width));
    const PerWorker totals(step, workers, sizeof(double) * width);
    lowering.define(step, workers, [=, y = step.write(tensor)](Worker worker) {
      auto* mine = totals.of<double>(worker.index);
      const Range outer = worker.share(spread.outer);
      for (int64_t i = outer.first; i < outer.last; ++i) {
        kernel({count, width, x.data() + i * count * width}, scratch.of(worker.index), mine);
        fold([&](int column) { return mine[column]; }, y.data() + i * spread.period);
      }
    });
    return true;
  }
  const ChannelSums sums(lowering, step, workers, width);
  lowering.define(step, workers, [=](Worker worker) {
    const Range mine = worker.share(count);
    sums.add(kernel, {mine.size(), width, x.data() + mine.first * width}, worker);
  });
  Step& merge = sums.merge_step(lowering, tensor);
  lowering.define(merge, 1, [=, y = merge.write(tensor)](Worker) {
    fold([&](int column) { return sums.total(0, column); }, y.data());
  });
  return true;
}

}  // namespace tercel::cpu
