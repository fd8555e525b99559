#include "tools/cli/results.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "data/csv/csv_writer.h"
#include "deploy/predict/decode.h"

namespace tercel::cli {
namespace {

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
