#include "train/int8/calibration.h"

#include <cmath>

#include "core/base/error.h"
#include "core/io/model.h"
#include "core/program.h"

namespace tercel::int8 {

void run_samples(const Graph& graph, const Samples& samples, const std::function<void(size_t, const View&)>& see) {
  Program program = compile(graph, {.shapes = {{image_input, samples.shape}}, .threads = samples.threads});
  for (size_t sample = 0; sample < samples.count; ++sample) {
    samples.fill(sample, program.input(image_input).as<uint8_t>());
    program.run();
    for (size_t i = 0; i < graph.outputs().size(); ++i) see(i, program.output(graph.outputs()[i].name));
  }
}

std::map<int, Statistics> calibrate(const Network& network, const Samples& samples) {
  const std::set<int> ids = network.storage(network.convolutions()).bytes;
  std::vector<Statistics> found;
  for (const int id : ids) {
    const Floats zeros(network.graph().tensors()[id].dim(-1));
    found.push_back({zeros, zeros, zeros});
  }
  run_samples(with_outputs(network.graph(), ids), samples, [&](size_t output, const View& values) {
    const int64_t channels = values.shape().back(), rows = values.size() / channels;
    Floats totals(channels);
    float *low = found[output].low.data(), *high = found[output].high.data(), *total = totals.data();
    for (const float *row = values.as().data(), *end = row + values.size(); row != end; row += channels) {
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) {
        low[c] = row[c] < low[c] ? row[c] : low[c];
        high[c] = row[c] > high[c] ? row[c] : high[c];
        total[c] += row[c];
      }
    }
    for (int64_t c = 0; c < channels; ++c) {
      if (!std::isfinite(total[c]))
        throw InputError("the network gives NaN or infinite values, so it has no int8 form");
      found[output].mean[c] += total[c] / static_cast<float>(rows * samples.count);
    }
  });
  std::map<int, Statistics> by_id;
  for (const int id : ids) by_id.emplace(id, std::move(found[by_id.size()]));
  return by_id;
}

// Each channel has a step of its own, which the next layer's weights absorb. That is equalisation, and it works through
// any activation. Where those weights share a step across channels, a narrow channel with fine steps would be left with
// few levels of weight, so it is widened to where the two roundings cost about the same.
Grid fit_grid(const Statistics& statistics, const GridOptions& options) {
  constexpr float least_width = 1e-6F, least_share = 1e-3F;
  const float margin = options.is_scarce ? 1.25F : 1, balance = options.is_scarce ? 1 : options.is_mixed ? 0.2F : 0;
  const size_t channels = statistics.low.size();
  const float lowest = std::ranges::min(statistics.low) * margin;
  const float highest = std::max(std::ranges::max(statistics.high) * margin, least_width);
  float widest = least_width;
  for (size_t c = 0; c < channels; ++c) widest = std::max(widest, statistics.high[c] - statistics.low[c]);

  Grid grid{.offset = Floats(channels)};
  for (size_t c = 0; c < channels; ++c) {
    const float width = statistics.high[c] - statistics.low[c], share = std::max(width / widest, least_share);
    const float extra = (margin * widest * std::max(share, std::sqrt(balance * share)) - width) / (highest - lowest);
    const float low = std::max(statistics.low[c] + extra * lowest, lowest);
    const float high = std::min(statistics.high[c] + extra * highest, highest);
    grid.step.push_back((high - low) / 255);
    grid.zero.push_back(std::abs(std::rint(low / grid.step.back())));
  }
  return grid;
}

}  // namespace tercel::int8
