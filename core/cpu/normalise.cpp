// Steps for batch normalisation in training, and for response normalisation.

#include "core/cpu/sums.h"

namespace tercel::cpu {
namespace {

// What the three normalisation steps read, and a worker's share of it.
struct Normalisation {
  Normalisation(Lowering& lowering, Step& step, Tensor op, int x_index, const NormaliseGradPattern& parts)
      : channels(static_cast<int>(op.input(0).dim(-1))),
        count(op.input(0).size() / channels),
        workers(lowering.workers_for(op.input(0).size() / 2)),
        epsilon(static_cast<float>(op.attributes().real("epsilon"))),
        activation(parts.activation),
        x(step.read(op.input(x_index))),
        moments(step.read(op.input(x_index + 1))),
        dy(step.read(parts.dy)),
        gain(step.read(parts.gain)),
        shift(step.read(parts.shift)),
        tables(step, workers, sizeof(float) * 3 * channels) {}

  Slices slices(Place result = {}) const { return {count, {x, dy, result}, ChannelSums::rows_worth_a_call}; }

  Rows rows(Worker worker) const {
    float* scale = tables.of(worker.index);
    for (int c = 0; worker.begins && c < channels; ++c) scale[c] = (gain ? gain.data()[c] : 1) * inverse(c);
    // Without an activation z is not used, and any numbers will do for its shift.
    return {worker.share(count).size(),       channels,       start(worker, x),
            dy ? start(worker, dy) : nullptr, moments.data(), scale,
            shift ? shift.data() : scale,     activation};
  }
  float* start(Worker worker, Place place) const { return worker.at(place) + worker.share(count).first * channels; }
  float inverse(int channel) const { return 1 / std::sqrt(moments.data()[channels + channel] + epsilon); }

  int channels;
  int64_t count;
  int workers;
  float epsilon;
  Activation activation;
  Place x, moments, dy, gain, shift;
  PerWorker tables;
};

// Each worker sums about a pivot near the mean, that of its first rows, so that the variance does not cancel away.
void emit_moments(Lowering& lowering, Tensor tensor) {
  const auto channels = static_cast<int>(tensor.dim(1));
  const int64_t count = tensor.input(0).size() / channels;
  Step& step = lowering.plan.add_step("moments", tensor);
  const Place x = step.read(tensor.input(0));
  const int workers = lowering.workers_for(tensor.input(0).size() / 4);
  const ChannelSums sums(lowering, step, workers, channels);
  const PerWorker pivots(step, workers, sizeof(float) * channels), rows_seen(step, workers, sizeof(int64_t));
  lowering.define(
      step, workers, {count, {x}, ChannelSums::rows_worth_a_call}, [=, &kernels = lowering.kernels](Worker worker) {
        const Range mine = worker.share(count);
        const float* first = worker.at(x) + mine.first * channels;
        float* pivot = pivots.of(worker.index);
        int64_t& seen = *rows_seen.of<int64_t>(worker.index);
        if (worker.begins) {
          const int64_t rows = std::min<int64_t>(mine.size(), 256);
          sums.add(kernels.sum_rows, {rows, channels, first}, worker);
          const double share = 1.0 / static_cast<double>(std::max<int64_t>(rows, 1));
          for (int c = 0; c < channels; ++c) pivot[c] = static_cast<float>(sums.of(worker.index)[c] * share);
          seen = 0;
        }
        sums.add(kernels.moment_sums, {.count = mine.size(), .channels = channels, .x = first, .mean = pivot}, worker);
        seen += mine.size();
      });

  Step& merge = sums.merge_step(lowering, tensor);
  merge.read(pivots.place());
  merge.read(rows_seen.place());
  lowering.define(merge, 1, [=, moments = merge.write(tensor)](Worker) {
    const auto rows = [&](int worker) { return static_cast<double>(*rows_seen.of<int64_t>(worker)); };
    const double share = 1.0 / static_cast<double>(count);
    for (int c = 0; c < channels; ++c) {
      double mean = 0, variance = 0;
      for (int i = 0; i < workers; ++i) mean += (sums.of(i)[c] + rows(i) * pivots.of(i)[c]) * share;
      for (int i = 0; i < workers; ++i) {
        const double offset = pivots.of(i)[c] - mean;
        variance += (sums.of(i)[channels + c] + offset * (2 * sums.of(i)[c] + rows(i) * offset)) * share;
      }
      moments.data()[c] = static_cast<float>(mean);
      moments.data()[channels + c] = static_cast<float>(std::max(variance, 0.0));
    }
  });
}

void emit_forward(Lowering& lowering, Tensor tensor, const NormalisePattern& match) {
  Step& step = lowering.plan.add_step("normalise", tensor);
  const Tensor op = match.normalise;
  const Place y = step.write(tensor);
  const Normalisation n(lowering, step, op, 0,
                        {.gain = op.input(2), .shift = op.input(3), .activation = match.activation});
  lowering.define(step, n.workers, n.slices(y), [n, y, kernel = lowering.kernels.normalise](Worker worker) {
    kernel(n.rows(worker), n.start(worker, y));
  });
}

void emit_grad_sums(Lowering& lowering, Tensor tensor) {
  Step& step = lowering.plan.add_step("normalise_sums", tensor);
  const Normalisation n(lowering, step, tensor, 1, match_normalise_grad(tensor, lowering.fuse));
  const ChannelSums sums(lowering, step, n.workers, n.channels);
  lowering.define(step, n.workers, n.slices(), [=, kernel = lowering.kernels.grad_sums](Worker worker) {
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
  const Place dx = step.write(tensor), sums = step.read(tensor.input(4));
  NormaliseGradPattern parts = match_normalise_grad(tensor, lowering.fuse);
  parts.gain = tensor.input(3);
  const Normalisation n(lowering, step, tensor, 1, parts);
  step.may_overwrite(n.dy);
  lowering.define(step, n.workers, n.slices(dx), [=, kernel = lowering.kernels.normalise_grad](Worker worker) {
    float* offset = n.tables.of(worker.index) + n.channels;
    float* slope = offset + n.channels;
    for (int c = 0; worker.begins && c < n.channels; ++c) {
      offset[c] = sums.data()[c] / static_cast<float>(n.count);
      slope[c] = sums.data()[n.channels + c] * n.inverse(c) / static_cast<float>(n.count);
    }
    kernel(n.rows(worker), offset, slope, n.start(worker, dx));
  });
}

}  // namespace

bool emit_response_norm(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("response_norm") && !tensor.is("response_norm_grad")) return false;
  const ResponseNorm norm = response_norm_of(tensor);
  const auto channels = static_cast<int>(tensor.dim(-1));
  const int64_t rows = tensor.size() / channels;
  Step& step = lowering.plan.add_step(tensor.op().name, tensor);
  const Place x = step.read(tensor.input(0)), dy = step.read(tensor.is("response_norm") ? Tensor() : tensor.input(1));
  const Place y = step.write(tensor),
              scratch = scratch_for(step, sizeof(float) * Kernels::response_scratch_floats(channels, norm.radius));
  lowering.define(step, lowering.workers_for(tensor.size()), {rows, {x, dy, y}},
                  [=, kernel = lowering.kernels.response_norm](Worker worker) {
                    const Range mine = worker.share(rows);
                    const int64_t start = mine.first * channels;
                    kernel({mine.size(), channels, worker.at(x) + start, dy ? worker.at(dy) + start : nullptr}, norm,
                           worker.at(scratch), worker.at(y) + start);
                  });
  return true;
}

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

}  // namespace tercel::cpu
