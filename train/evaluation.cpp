#include "train/evaluation.h"

#include <cmath>

#include "core/base/error.h"

namespace tercel {
namespace {

Outcomes collect(const Predictions& predictions, size_t index, const Dataset& dataset, Subset subset) {
  const Head& head = predictions.heads()[index];
  const auto first = std::ranges::find(dataset.labels, head.labels[0], &LabelSpec::name) - dataset.labels.begin();
  Outcomes outcomes;
  for (size_t i = 0; i < predictions.size(); ++i) {
    const auto truths = std::span(dataset.sample(subset, i).labels).subspan(first, head.labels.size());
    if (std::ranges::all_of(truths, [](float truth) { return std::isnan(truth); })) continue;
    outcomes.samples.push_back(i);
    std::ranges::copy(truths, std::back_inserter(outcomes.truths));
    std::ranges::copy(predictions.of(index, i), std::back_inserter(outcomes.outputs));
  }
  return outcomes;
}

}  // namespace

double Evaluation::loss(const Task& task) const {
  double total = 0;
  for (const HeadResult& result : heads) {
    const auto index = std::ranges::find(task.heads, result.head.name, &Head::name) - task.heads.begin();
    total += task.losses.at(index).weight * find_metric(result.score.metrics, "loss");
  }
  return total;
}

// On the CPU a few samples a thread stay in cache.
Predictor evaluation_predictor(const Model& model, const Hardware& hardware, int64_t samples) {
  const auto batch =
      static_cast<int>(std::min<int64_t>(hardware.device == Device::cpu ? 6 * hardware.threads : 64, samples));
  return Predictor(model, {.threads = hardware.threads, .device = hardware.device, .batch = batch});
}

Evaluation evaluate_model(Predictor& predictor, const CachedDataset& data, Subset subset, int threads) {
  const auto fill = [&](size_t sample, std::span<uint8_t> pixels) {
    std::ranges::copy(data.pixels(subset, sample), pixels.begin());
  };
  Evaluation evaluation{subset, Predictions(predictor, data.dataset().size(subset), threads, fill)};
  for (size_t i = 0; i < predictor.heads().size(); ++i) {
    const Head& head = predictor.heads()[i];
    Outcomes outcomes = collect(evaluation.predictions, i, data.dataset(), subset);
    if (outcomes.samples.empty()) continue;
    Score result = score(head, outcomes);
    evaluation.heads.push_back({head, std::move(outcomes), std::move(result)});
  }
  return evaluation;
}

}  // namespace tercel
