#include "train/run_report.h"

#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "train/mask_score.h"
#include "train/sample_gallery.h"

namespace tercel {
namespace {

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

void add_class_ious(Report& report, const HeadResult& result) {
  const std::vector<std::string>& classes = result.head.classes;
  const std::vector<double> ious = class_ious(result.score.confusion, classes.size());
  for (size_t k = 0; k < classes.size(); ++k)
    report.swatch(class_colour(static_cast<int>(k)), classes[k],
                  std::isnan(ious[k]) ? "absent" : fmt::format("{:.3f}", ious[k]));
}

// Counts of pixels are too long for a cell.
ConfusionMatrix in_percent(ConfusionMatrix matrix) {
  matrix.title += ", in percent of each class's pixels";
  for (auto row = matrix.counts.begin(); row != matrix.counts.end(); row += std::ssize(matrix.classes)) {
    const std::span counts(row, matrix.classes.size());
    const int64_t total = std::max<int64_t>(std::reduce(counts.begin(), counts.end()), 1);
    for (int64_t& count : counts) count = (100 * count + total / 2) / total;
  }
  return matrix;
}

void add_scores(Report& report, const HeadResult& result) {
  const Head& head = result.head;
  const Score& score = result.score;
  report.heading(fmt::format("{}: {} samples", head.name, result.outcomes.samples.size()));
  for (size_t i = 0; i < score.metrics.size(); ++i) {
    report.highlight(score.metrics[i].name, figure(score.metrics[i].value),
                     "constant guess " + figure(score.baseline[i].value));
  }
  if (!score.beats_baseline(head)) report.paragraph("This is no better than a constant guess.");
  if (head.type == Head::Type::regression) {
    add_regression_plots(report, result);
  } else if (head.type == Head::Type::segmentation) {
    report.plot(in_percent({head.name, head.classes, score.confusion}));
    report.paragraph("Each class's colour and IoU:");
    add_class_ious(report, result);
  } else if (head.type != Head::Type::pose) {
    report.plot(ConfusionMatrix{head.name,
                                head.type == Head::Type::binary ? std::vector<std::string>{"0", "1"} : head.classes,
                                score.confusion});
  }
}

}  // namespace

std::string run_report(const Experiment& experiment, const Model& model, const CachedDataset& data,
                       const History& history, size_t kept_epoch, const Evaluation& evaluation, Predictor& predictor) {
  const Dataset& dataset = data.dataset();
  Report report("Training report: " + experiment.config.section("model").require<std::string>("type"));
  report.paragraph(fmt::format(
      "{} parameters on {}x{} images, trained on {} samples. The scores are those of epoch {} of {}, on {}.",
      count_parameters(model.graph), experiment.input.width, experiment.input.height, dataset.train.size(),
      kept_epoch + 1, history.epochs.size(),
      evaluation.subset == Subset::validation ? fmt::format("{} samples that were held out", dataset.validation.size())
                                              : "those same samples, as none were held out"));
  add_curves(report, history, evaluation);
  for (const HeadResult& result : evaluation.heads) {
    add_scores(report, result);
    add_gallery(report, result, data, evaluation.subset, predictor);
  }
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
