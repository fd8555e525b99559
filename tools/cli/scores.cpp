#include "tools/cli/scores.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "tools/cli/console.h"
#include "train/mask_score.h"

namespace tercel::cli {
namespace {

void add_metrics(Json& json, const Metrics& metrics) {
  for (const Metric& metric : metrics) json.emplace(metric.name, metric.value);
}

// Empty unless it is a segmentation.
Metrics named_class_ious(const HeadResult& result) {
  if (result.head.type != Head::Type::segmentation) return {};
  const std::vector<std::string>& classes = result.head.classes;
  Metrics named;
  for (const double iou : class_ious(result.score.confusion, classes.size()))
    named.push_back({classes[named.size()], iou});
  return named;
}

}  // namespace

Json scores_json(const Evaluation& evaluation) {
  Json json{{"metrics", Json::object()}, {"baseline", Json::object()}, {"heads", Json::object()}};
  for (const HeadResult& result : evaluation.heads) {
    add_metrics(json["metrics"], result.score.metrics);
    add_metrics(json["baseline"], result.score.baseline);
    Json& head = json["heads"][result.head.name];
    head["samples"] = result.outcomes.samples.size();
    add_metrics(head["metrics"], result.score.metrics);
    add_metrics(head["baseline"], result.score.baseline);
    for (const Metric& iou : named_class_ious(result)) head["class_iou"][iou.name] = iou.value;
  }
  return json;
}

void print_scores(const Evaluation& evaluation) {
  for (const HeadResult& result : evaluation.heads) {
    std::vector<std::vector<std::string>> rows{
        {fmt::format("{}, {} samples", result.head.name, result.outcomes.samples.size())},
        {"  model"},
        {"  constant guess"}};
    for (size_t i = 0; i < result.score.metrics.size(); ++i) {
      rows[0].push_back(result.score.metrics[i].name);
      rows[1].push_back(fmt::format("{:.4f}", result.score.metrics[i].value));
      rows[2].push_back(fmt::format("{:.4f}", result.score.baseline[i].value));
    }
    print_table(rows);
    rows = {{"  class", "iou"}};
    for (const auto& [name, iou] : named_class_ious(result))
      rows.push_back({"  " + name, std::isnan(iou) ? "absent" : fmt::format("{:.4f}", iou)});
    if (rows.size() > 1) print_table(rows);
  }
}

void warn_of_poor_scores(const Evaluation& evaluation) {
  for (const HeadResult& result : evaluation.heads) {
    if (!result.score.beats_baseline(result.head))
      note(fmt::format("warning: the {} of '{}' is no better than a constant guess", main_metric(result.head),
                       result.head.name));
  }
}

}  // namespace tercel::cli
