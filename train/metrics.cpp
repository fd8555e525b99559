#include "train/metrics.h"

#include <cmath>
#include <numeric>

#include "deploy/predict/predictor.h"

namespace tercel {
namespace {

// A float probability is no finer than this near 1.
double surprise(double probability) { return -std::log(std::max(probability, 1e-7)); }

// Calls visit(sample, label, truth, outputs) for each label that is there. `outputs` is one number, or one a class.
template <class Visit>
void for_each_label(const Head& head, const Outcomes& outcomes, const Visit& visit) {
  const size_t labels = head.labels.size();
  const size_t width = head.width() / labels;
  for (size_t i = 0; i < outcomes.truths.size(); ++i) {
    if (!std::isnan(outcomes.truths[i]))
      visit(i / labels, i % labels, outcomes.truths[i], std::span(outcomes.outputs).subspan(i * width, width));
  }
}

struct Moments {
  double count = 0, sum = 0, squares = 0;

  void add(double value) {
    count += 1;
    sum += value;
    squares += value * value;
  }
  double mean() const { return ratio(sum, count); }
  double spread() const { return squares - sum * mean(); }
};

double label_loss(const Head& head, double truth, std::span<const float> outputs) {
  if (head.type == Head::Type::classes) return surprise(outputs[static_cast<size_t>(truth)]);
  if (head.type == Head::Type::binary) return surprise(truth > 0 ? outputs[0] : 1 - outputs[0]);
  return (outputs[0] - truth) * (outputs[0] - truth);
}

Metrics regression_metrics(const Head& head, const Outcomes& outcomes) {
  std::vector<Moments> truths(head.labels.size()), errors(head.labels.size());
  Moments sizes;
  for_each_label(head, outcomes, [&](size_t, size_t label, double truth, std::span<const float> outputs) {
    truths[label].add(truth);
    errors[label].add(outputs[0] - truth);
    sizes.add(std::abs(outputs[0] - truth));
  });
  const auto spread = [](const std::vector<Moments>& all) {
    return std::accumulate(all.begin(), all.end(), 0.0,
                           [](double total, const Moments& one) { return total + one.spread(); });
  };
  const double eva = spread(truths) > 0 ? 1 - spread(errors) / spread(truths) : 0;
  return {{"rmse", std::sqrt(ratio(sizes.squares, sizes.count))},
          {"mae", sizes.mean()},
          {"eva", std::abs(eva) < 1e-9 ? 0 : eva}};
}

std::vector<int64_t> confusion_counts(const Head& head, const Outcomes& outcomes) {
  const bool binary = head.type == Head::Type::binary;
  const size_t classes = binary ? 2 : head.classes.size();
  std::vector<int64_t> counts(classes * classes);
  for_each_label(head, outcomes, [&](size_t, size_t, double truth, std::span<const float> outputs) {
    ++counts[static_cast<size_t>(truth) * classes + (binary ? outputs[0] >= 0.5 : most_likely(outputs))];
  });
  return counts;
}

Metrics class_metrics(const Head& head, const std::vector<int64_t>& counts) {
  const bool binary = head.type == Head::Type::binary;
  const size_t classes = binary ? 2 : head.classes.size();
  Moments f1, precision, recall;
  double right = 0, total = 0;
  for (size_t k = 0; k < classes; ++k) {
    double actual = 0, predicted = 0;
    for (size_t other = 0; other < classes; ++other) {
      actual += static_cast<double>(counts[k * classes + other]);
      predicted += static_cast<double>(counts[other * classes + k]);
    }
    const auto hits = static_cast<double>(counts[k * classes + k]);
    right += hits;
    total += actual;
    if (binary ? k == 0 : actual + predicted == 0) continue;
    f1.add(ratio(2 * hits, actual + predicted));
    precision.add(ratio(hits, predicted));
    recall.add(ratio(hits, actual));
  }
  return {
      {"accuracy", ratio(right, total)}, {"f1", f1.mean()}, {"precision", precision.mean()}, {"recall", recall.mean()}};
}

Score measure(const Head& head, const Outcomes& outcomes) {
  Score result{.sample_losses = std::vector<double>(outcomes.samples.size())};
  std::vector<Moments> losses(head.labels.size());
  for_each_label(head, outcomes, [&](size_t sample, size_t label, double truth, std::span<const float> outputs) {
    const double loss = label_loss(head, truth, outputs);
    losses[label].add(loss);
    result.sample_losses[sample] += loss;
  });
  if (head.type != Head::Type::regression) result.confusion = confusion_counts(head, outcomes);
  result.metrics =
      head.type == Head::Type::regression ? regression_metrics(head, outcomes) : class_metrics(head, result.confusion);
  double loss = 0;
  for (const Moments& label : losses) loss += label.mean();
  result.metrics.insert(result.metrics.begin(), {"loss", loss});
  return result;
}

Outcomes constant_guess(const Head& head, Outcomes outcomes) {
  std::vector<Moments> columns(head.width());
  for_each_label(head, outcomes, [&](size_t, size_t label, double truth, std::span<const float>) {
    if (head.type != Head::Type::classes) return columns[label].add(truth);
    for (size_t k = 0; k < columns.size(); ++k) columns[k].add(truth == static_cast<double>(k));
  });
  for (size_t i = 0; i < outcomes.outputs.size(); ++i)
    outcomes.outputs[i] = static_cast<float>(columns[i % columns.size()].mean());
  return outcomes;
}

}  // namespace

Score score(const Head& head, const Outcomes& outcomes) {
  Score result = measure(head, outcomes);
  result.baseline = measure(head, constant_guess(head, outcomes)).metrics;
  return result;
}

bool Score::beats_baseline(const Head& head) const {
  const double model = find_metric(metrics, main_metric(head)), guess = find_metric(baseline, main_metric(head));
  return head.type == Head::Type::regression ? model < guess : model > guess;
}

double find_metric(const Metrics& metrics, std::string_view name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? std::nan("") : found->value;
}

const char* main_metric(const Head& head) {
  switch (head.type) {
    case Head::Type::regression: return "rmse";
    case Head::Type::segmentation: return "miou";
    case Head::Type::pose: return "iou";
    default: return "accuracy";
  }
}

}  // namespace tercel
