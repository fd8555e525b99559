#include "train/evaluation.h"

#include <cmath>

#include "core/base/error.h"
#include "data/dataset/mask_coding.h"
#include "deploy/predict/batches.h"
#include "deploy/predict/decode.h"
#include "train/mask_score.h"
#include "train/pose_score.h"

namespace tercel {
namespace {

// `predictions` are of the samples from `start` on.
Outcomes collect(const Predictions& predictions, size_t start, size_t index, const Dataset& dataset, Subset subset,
                 const Team& team) {
  const Head& head = predictions.heads()[index];
  const auto first = std::ranges::find(dataset.labels, head.labels[0], &LabelSpec::name) - dataset.labels.begin();
  Outcomes outcomes;
  for (size_t i = 0; i < predictions.size(); ++i) {
    const OutputMap output = predictions.of(index, i);
    outcomes.rows = output.rows;
    outcomes.columns = output.columns;
    const auto truths = std::span(dataset.sample(subset, start + i).labels).subspan(first, head.labels.size());
    if (std::ranges::all_of(truths, [](float truth) { return std::isnan(truth); })) continue;
    outcomes.samples.push_back(start + i);
    outcomes.truths.append_range(truths);
    outcomes.outputs.append_range(output.values);
  }
  return {team.gather(outcomes.samples), team.gather(outcomes.outputs), team.gather(outcomes.truths), outcomes.rows,
          outcomes.columns};
}

// Masks at their own size would not fit in memory, so each is read again.
void score_mask(MaskScorer& scorer, const CachedDataset& data, Subset subset, size_t index, const OutputMap& logits) {
  const Sample& sample = data.dataset().sample(subset, index);
  if (sample.mask.empty()) return;
  const Image truth = read_class_mask(sample);
  scorer.add(index, truth, mask_of_frame(logits, data.preprocessing(), truth.width(), truth.height()),
             data.mask(subset, index), logits);
}

template <class Value>
double weighted_sum(const std::vector<HeadResult>& results, const Task& task, const Value& value) {
  double total = 0;
  for (const HeadResult& result : results) {
    const auto index = std::ranges::find(task.heads, result.head.name, &Head::name) - task.heads.begin();
    total += task.losses.at(index).weight * value(result.head, result.score.metrics);
  }
  return total;
}

}  // namespace

double Evaluation::loss(const Task& task) const {
  return weighted_sum(heads, task, [](const Head&, const Metrics& metrics) { return find_metric(metrics, "loss"); });
}

double Evaluation::cost(const Task& task) const {
  return weighted_sum(heads, task, [](const Head& head, const Metrics& metrics) {
    return head.type == Head::Type::segmentation ? 1 - find_metric(metrics, "miou") : find_metric(metrics, "loss");
  });
}

// On the CPU a few small samples a thread stay in cache. Large ones come in smaller batches, to bound the memory.
Predictor evaluation_predictor(const Model& model, const Hardware& hardware, int64_t samples) {
  return batch_predictor(model, hardware.threads, hardware.device, samples, /*logits=*/true);
}

Evaluation evaluate_model(Predictor& predictor, const CachedDataset& data, Subset subset, int threads,
                          const Team& team) {
  const auto start_of = [&](size_t rank) {
    return (data.dataset().size(subset) * rank + team.size() - 1) / team.size();
  };
  const size_t start = start_of(team.rank()), count = start_of(team.rank() + 1) - start;
  const std::vector<Head>& heads = predictor.heads();
  const size_t of_masks = std::ranges::find(heads, Head::Type::segmentation, &Head::type) - heads.begin();
  MaskScorer masks(of_masks < heads.size() ? heads[of_masks].classes.size() : 0);
  const auto fill = [&](size_t sample, std::span<uint8_t> pixels) { data.fill_input(subset, start + sample, pixels); };
  const auto see = [&](size_t sample, std::span<const OutputMap> outputs) {
    if (of_masks < heads.size()) score_mask(masks, data, subset, start + sample, outputs[of_masks]);
  };
  Evaluation evaluation{subset, Predictions(predictor, count, threads, {fill, see})};
  masks.gather(team);
  for (size_t i = 0; i < heads.size(); ++i) {
    const Head& head = heads[i];
    Outcomes outcomes = i == of_masks ? Outcomes{masks.samples()}
                                      : collect(evaluation.predictions, start, i, data.dataset(), subset, team);
    if (outcomes.samples.empty() || !team.leads()) continue;
    Score result =
        i == of_masks ? masks.score() : (head.type == Head::Type::pose ? score_poses : score)(head, outcomes);
    evaluation.heads.push_back({head, std::move(outcomes), std::move(result)});
  }
  return evaluation;
}

}  // namespace tercel
