#include "data/dataset/label_book.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/text.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

float parse_flag(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || parse_number(word) == 1.0) return 1;
  if (word == "false" || word == "no" || parse_number(word) == 0.0) return 0;
  throw InputError("expected 0 or 1, found '{}'", text);
}

}  // namespace

LabelBook::LabelBook(std::vector<LabelSpec> labels) : labels_(std::move(labels)) {
  for (const LabelSpec& label : labels_) {
    auto& ids = class_ids_.emplace_back();
    for (const std::string& name : label.classes) {
      if (!ids.emplace(name, ids.size()).second)
        throw InputError("{}: the class '{}' is listed twice", label.name, name);
    }
  }
}

Sample LabelBook::new_sample(fs::path image) const {
  return {.image = std::move(image), .labels = std::vector<float>(labels_.size(), NAN)};
}

Sample LabelBook::masked_sample(fs::path image, fs::path mask) const {
  Sample sample = new_sample(std::move(image));
  sample.mask = std::move(mask);
  if (const std::optional<size_t> label = mask_label()) sample.labels[*label] = 1;
  return sample;
}

std::optional<size_t> LabelBook::only_category(const fs::path& place) const {
  if (std::ranges::count(labels_, LabelSpec::Kind::category, &LabelSpec::kind) > 1)
    throw InputError("{}: this layout gives one category, but the task has several; use a labels.csv", place.string());
  return find_kind(labels_, LabelSpec::Kind::category);
}

float LabelBook::read_cell(size_t label, const CsvTable& table, const CsvRow& row, size_t column) {
  const std::string& cell = row.cells[column];
  if (cell.empty()) return NAN;
  if (labels_[label].is_number()) {
    const double number = table.number(row, column);
    if (std::abs(number) > std::numeric_limits<float>::max()) table.fail(row, column, cell + " is too large");
    return static_cast<float>(number);
  }
  try {
    return labels_[label].kind == LabelSpec::Kind::category ? class_id(label, cell) : parse_flag(cell);
  } catch (const InputError& error) {
    table.fail(row, column, error.what());
  }
}

float LabelBook::class_id(size_t label, const std::string& name) {
  const std::vector<std::string>& given = labels_[label].classes;
  auto& ids = class_ids_[label];
  if (const auto known = ids.find(name); known != ids.end()) return static_cast<float>(known->second);
  if (!given.empty()) throw InputError("unknown class '{}'; did you mean '{}'?", name, nearest_name(name, given));
  const std::string lower = lower_case(name);
  for (const auto& [other, id] : ids) {
    if (lower_case(other) != lower) continue;
    throw InputError("'{}' and '{}' differ only in letter case; spell them alike, or list the classes", name, other);
  }
  return static_cast<float>(ids.emplace(name, ids.size()).first->second);
}

void LabelBook::finish(Dataset& dataset) const {
  dataset.labels = labels_;
  for (size_t label = 0; label < labels_.size(); ++label) {
    std::vector<std::string>& classes = dataset.labels[label].classes;
    if (!classes.empty()) continue;
    classes.resize(class_ids_[label].size());
    for (const auto& [name, id] : class_ids_[label]) classes[id] = name;
    if (labels_[label].kind != LabelSpec::Kind::category) continue;
    std::ranges::sort(classes, natural_less);

    std::vector<float> sorted_id(classes.size());
    for (size_t i = 0; i < classes.size(); ++i) sorted_id[class_ids_[label].at(classes[i])] = static_cast<float>(i);
    for (auto* side : {&dataset.train, &dataset.validation}) {
      for (Sample& sample : *side) {
        float& value = sample.labels[label];
        if (!std::isnan(value)) value = sorted_id[static_cast<size_t>(value)];
      }
    }
  }
}

size_t find_label(const std::vector<LabelSpec>& labels, const std::string& name) {
  const auto found = std::ranges::find(labels, name, &LabelSpec::name);
  if (found != labels.end()) return found - labels.begin();
  throw InputError("no label is called '{}'; did you mean '{}'?", name, nearest_name(name, label_names(labels)));
}

std::vector<std::string> label_names(const std::vector<LabelSpec>& labels) {
  std::vector<std::string> names(labels.size());
  std::ranges::transform(labels, names.begin(), &LabelSpec::name);
  return names;
}

}  // namespace tercel
