#include "train/int8/filters.h"

#include <cmath>
#include <numeric>
#include <ranges>

#include "core/ops/levels.h"

namespace tercel::int8 {
namespace {

// Neighbouring pixels are alike, so most of a depthwise filter's error would come from that of its sum. The weights
// nearest to a tie make that up.
void keep_sum(std::span<const float> filter, float step, std::span<float> levels) {
  const float missing =
      std::rint(std::reduce(filter.begin(), filter.end()) / step - std::reduce(levels.begin(), levels.end()));
  const float direction = missing > 0 ? 1 : -1;
  for (auto left = static_cast<int>(std::abs(missing)); left > 0; --left) {
    const auto readiness = [&](size_t i) {
      return std::abs(levels[i] + direction) > 127 ? -1 : direction * (filter[i] / step - levels[i]);
    };
    levels[std::ranges::max(std::views::iota(0UZ, levels.size()), {}, readiness)] += direction;
  }
}

}  // namespace

Window open_window_of(Tensor conv) {
  Shape shape = conv.input(0).shape();
  shape[0] = 1;
  return slide_window(conv.attributes(), shape, conv.dim(-1));
}

float round_filter(std::span<const float> filter, const Window& window, float room, std::span<float> levels) {
  float step = std::max(sum_load(filter, window) / room, std::numeric_limits<float>::min() * 1e8F);
  for (const float weight : filter) step = std::max(step, std::abs(weight) / 127);
  while (true) {
    std::ranges::transform(filter, levels.begin(), [&](float weight) { return std::rint(weight / step); });
    if (window.is_depthwise()) keep_sum(filter, step, levels);
    if (!(sum_load(levels, window) > room)) return step;
    step *= 1.01F;
  }
}

void settle_weights(const Graph& graph) {
  for (const Tensor conv : graph.tensors()) {
    if (!conv.is("conv") || !conv.input(1).is("weight_levels") || !conv.input(1).input(0).is_variable()) continue;
    const Window window = open_window_of(conv);
    const std::string& name = conv.input(1).input(0).name();
    Array weights = graph.store()->get(name);
    for (const auto chunk : weights.as() | std::views::chunk(weights.size() / window.out_channels)) {
      const std::span<float> filter(chunk);
      for (float& weight : filter) weight = std::rint(weight / weight_level);
      float most = 127;
      do {
        for (float& level : filter) level = std::clamp(level, -most, most);
      } while (sum_load(filter, window) > 1 && --most > 0);
      for (float& level : filter) level *= weight_level;
    }
    graph.store()->set(name, weights);
  }
}

}  // namespace tercel::int8
