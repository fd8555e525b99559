#include "train/run_report.h"

#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "data/report/report.h"

namespace tercel {
namespace {

constexpr size_t worst_shown = 12;

std::string figure(double value) { return fmt::format("{:.4g}", value); }

template <class Value>
Series by_epoch(const std::string& name, const History& history, const Value& value) {
  Series series{name};
  for (const EpochRecord& epoch : history.epochs) {
    series.x.push_back(static_cast<double>(series.x.size() + 1));
    series.y.push_back(std::invoke(value, epoch));
  }
  return series;
}

void add_curves(Report& report, const History& history, const Evaluation& evaluation) {
  report.heading("Training");
  LinePlot losses{"Loss", "epoch", "loss", {by_epoch("training", history, &EpochRecord::train_loss)}, true};
  const bool validated = evaluation.subset == Subset::validation;
  if (validated) losses.series.push_back(by_epoch("validation", history, &EpochRecord::validation_loss));
  report.plot(losses);
  for (const HeadResult& result : evaluation.heads) {
    if (!validated) break;
    const std::string metric = main_metric(result.head);
    const auto measured = [&](const EpochRecord& epoch) {
      return find_metric(epoch.metrics, result.head.name + "." + metric);
    };
    const auto constant = [&](const EpochRecord&) { return find_metric(result.score.baseline, metric); };
    report.plot(LinePlot{result.head.name + ": " + metric,
                         "epoch",
                         metric,
                         {by_epoch("validation", history, measured), by_epoch("constant guess", history, constant)}});
  }
  report.plot(LinePlot{"Learning rate", "epoch", "rate", {by_epoch("rate", history, &EpochRecord::learning_rate)}});
}

void add_regression_plots(Report& report, const HeadResult& result) {
  const Outcomes& outcomes = result.outcomes;
  const std::vector<std::string>& labels = result.head.labels;
  for (size_t label = 0; label < labels.size(); ++label) {
    Series truth{"label"}, predicted{"prediction"};
    for (size_t i = 0; i < outcomes.samples.size(); ++i) {
      if (std::isnan(outcomes.truths[i * labels.size() + label])) continue;
      truth.x.push_back(static_cast<double>(outcomes.samples[i]));
      truth.y.push_back(outcomes.truths[i * labels.size() + label]);
      predicted.y.push_back(outcomes.outputs[i * labels.size() + label]);
    }
    predicted.x = truth.x;
    report.plot(LinePlot{labels[label] + ", frame by frame", "sample", result.head.unit, {truth, predicted}});
    report.plot(
        ScatterPlot{labels[label] + ", predicted against labelled", "label", "prediction", truth.y, predicted.y});
  }
}

std::string verdict(const HeadResult& result, size_t i) {
  const Head& head = result.head;
  const auto outputs = std::span(result.outcomes.outputs).subspan(i * head.width(), head.width());
  const auto truths = std::span(result.outcomes.truths).subspan(i * head.labels.size(), head.labels.size());
  if (head.type == Head::Type::classes) {
    const size_t guess = most_likely(outputs);
    return fmt::format("{}, predicted {} ({:.0f}%)\n", head.classes[static_cast<size_t>(truths[0])],
                       head.classes[guess], 100 * outputs[guess]);
  }
  std::string text;
  for (size_t label = 0; label < truths.size(); ++label) {
    if (!std::isnan(truths[label]))
      text += fmt::format("{} {:.3g}, predicted {:.3f}\n", head.labels[label], truths[label], outputs[label]);
  }
  return text;
}

void add_head(Report& report, const HeadResult& result, const CachedDataset& data, Subset subset) {
  const Head& head = result.head;
  const Score& score = result.score;
  report.heading(fmt::format("{}: {} samples", head.name, result.outcomes.samples.size()));
  for (size_t i = 0; i < score.metrics.size(); ++i) {
    report.highlight(score.metrics[i].name, figure(score.metrics[i].value),
                     "constant guess " + figure(score.baseline[i].value));
  }
  if (!score.beats_baseline()) report.paragraph("This is no better than a constant guess.");
  if (head.type == Head::Type::regression) {
    add_regression_plots(report, result);
  } else {
    report.plot(ConfusionMatrix{head.name,
                                head.type == Head::Type::binary ? std::vector<std::string>{"0", "1"} : head.classes,
                                score.confusion});
  }

  std::vector<size_t> order(score.sample_losses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return score.sample_losses[i]; });
  order.resize(std::min(order.size(), worst_shown));
  report.paragraph("The worst samples, as the network sees them:");
  for (const size_t i : order) {
    const size_t sample = result.outcomes.samples[i];
    const fs::path& file = data.dataset().sample(subset, sample).image;
    report.picture(data.image(subset, sample),
                   verdict(result, i) + (file.parent_path().filename() / file.filename()).string());
  }
}

}  // namespace

std::string run_report(const Experiment& experiment, const Model& model, const CachedDataset& data,
                       const History& history, size_t kept_epoch, const Evaluation& evaluation) {
  const Dataset& dataset = data.dataset();
  Report report("Training report: " + experiment.config.section("model").require<std::string>("type"));
  report.paragraph(fmt::format(
      "{} parameters on {}x{} images, trained on {} samples. The scores are those of epoch {} of {}, on {}.",
      count_parameters(model.graph), experiment.input.width, experiment.input.height, dataset.train.size(),
      kept_epoch + 1, history.epochs.size(),
      evaluation.subset == Subset::validation ? fmt::format("{} samples that were held out", dataset.validation.size())
                                              : "those same samples, as none were held out"));
  add_curves(report, history, evaluation);
  for (const HeadResult& result : evaluation.heads) add_head(report, result, data, evaluation.subset);
  if (!dataset.skipped.empty()) {
    report.heading("Images left out");
    std::vector<std::vector<std::string>> rows;
    rows.reserve(dataset.skipped.size());
    for (const Skipped& skipped : dataset.skipped) rows.push_back({skipped.file.string(), skipped.reason});
    report.table({"file", "reason"}, rows);
  }
  return report.html();
}

}  // namespace tercel
