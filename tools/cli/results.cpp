#include "tools/cli/results.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "data/csv/csv_writer.h"
#include "tools/cli/console.h"

namespace tercel::cli {
namespace {

void add_metrics(Json& json, const Metrics& metrics) {
  for (const Metric& metric : metrics) json.emplace(metric.name, metric.value);
}

Json prediction_row(const Predictions& predictions, size_t sample, const fs::path& image) {
  Json row{{"image", image.string()}};
  for (size_t i = 0; i < predictions.heads().size(); ++i) {
    const Head& head = predictions.heads()[i];
    const std::span values = predictions.of(i, sample);
    const bool has_classes = head.type == Head::Type::classes;
    if (has_classes) row[head.labels[0]] = head.classes[most_likely(values)];
    for (size_t k = 0; k < values.size(); ++k)
      row[(has_classes ? head.labels[0] + "." : "") + head.columns()[k]] = values[k];
  }
  return row;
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
  }
}

void warn_of_poor_scores(const Evaluation& evaluation) {
  for (const HeadResult& result : evaluation.heads) {
    if (!result.score.beats_baseline())
      note(fmt::format("warning: the {} of '{}' is no better than a constant guess", main_metric(result.head),
                       result.head.name));
  }
}

Json skipped_json(const std::vector<Skipped>& skipped) {
  Json files = Json::array();
  for (const Skipped& image : skipped) files.push_back(image.file.string());
  return files;
}

Json predictions_json(const Predictions& predictions, const std::vector<fs::path>& images) {
  Json rows = Json::array();
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images[i].empty()) rows.push_back(prediction_row(predictions, i, images[i]));
  }
  return rows;
}

std::string predictions_csv(const Predictions& predictions, const std::vector<fs::path>& images) {
  std::string text;
  for (const Json& row : predictions_json(predictions, images)) {
    std::vector<std::string> names, cells;
    for (const auto& item : row.items()) {
      names.push_back(item.key());
      cells.push_back(item.value().is_string() ? item.value().get<std::string>()
                                               : csv_number(item.value().get<double>()));
    }
    if (text.empty()) text = csv_line(names);
    text += csv_line(cells);
  }
  return text;
}

void write_predictions(const fs::path& file, const Predictions& predictions, const std::vector<fs::path>& images) {
  write_file(file, file.extension() == ".json"
                       ? json_text({{"predictions", predictions_json(predictions, images)}}, 2) + "\n"
                       : predictions_csv(predictions, images));
}

}  // namespace tercel::cli
