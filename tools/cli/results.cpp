#include "tools/cli/results.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "data/csv/csv_writer.h"
#include "deploy/predict/decode.h"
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

// Where nothing is found the other cells are empty, as they are in a labels.csv.
void add_pose(Json& row, const Head& head, const Pose& pose) {
  const std::array values = pose.labels();
  row[head.name] = pose.found() ? 1 : 0;
  row[head.name + ".confidence"] = pose.confidence;
  for (size_t k = 1; k < values.size(); ++k)
    row[head.labels[k]] = pose.found() && !std::isnan(values[k]) ? Json(values[k]) : Json();
}

Json prediction_row(const Predictions& predictions, size_t sample, const Picture& picture) {
  Json row{{"image", picture.name}};
  for (size_t i = 0; i < predictions.heads().size(); ++i) {
    const Head& head = predictions.heads()[i];
    const OutputMap output = predictions.of(i, sample);
    if (head.type == Head::Type::pose) {
      add_pose(row, head, pose_in_frame(head, output, predictions.preprocessing(), picture.width, picture.height));
      continue;
    }
    if (head.type == Head::Type::classes) row[head.labels[0]] = head.classes[most_likely(output.values)];
    for (size_t k = 0; k < output.size(); ++k)
      row[(head.has_classes() ? head.labels[0] + "." : "") + head.columns()[k]] = output.values[k];
  }
  return row;
}

std::string cell_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : csv_number(value.get<double>());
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

Json skipped_json(const std::vector<Skipped>& skipped) {
  Json files = Json::array();
  for (const Skipped& image : skipped) files.push_back(image.file.string());
  return files;
}

Json predictions_json(const Predictions& predictions, const std::vector<Picture>& pictures) {
  Json rows = Json::array();
  for (size_t i = 0; i < pictures.size(); ++i) {
    if (!pictures[i].name.empty()) rows.push_back(prediction_row(predictions, i, pictures[i]));
  }
  return rows;
}

std::string predictions_csv(const Predictions& predictions, const std::vector<Picture>& pictures) {
  std::string text;
  for (const Json& row : predictions_json(predictions, pictures)) {
    std::vector<std::string> names, cells;
    for (const auto& item : row.items()) {
      names.push_back(item.key());
      cells.push_back(cell_text(item.value()));
    }
    if (text.empty()) text = csv_line(names);
    text += csv_line(cells);
  }
  return text;
}

void write_predictions(const fs::path& file, const Predictions& predictions, const std::vector<Picture>& pictures) {
  write_file(file, file.extension() == ".json"
                       ? json_text({{"predictions", predictions_json(predictions, pictures)}}, 2) + "\n"
                       : predictions_csv(predictions, pictures));
}

}  // namespace tercel::cli
