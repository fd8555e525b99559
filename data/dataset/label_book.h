#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/csv/csv_table.h"
#include "data/dataset/dataset.h"

namespace tercel {

// The wanted labels, and the one place where text becomes a label's value. Classes are matched by name across all
// paths and both sides of the split, so a class that one of them lacks shifts no ids.
class LabelBook {
 public:
  explicit LabelBook(std::vector<LabelSpec> labels);

  const std::vector<LabelSpec>& labels() const { return labels_; }
  // With every label missing.
  Sample new_sample(fs::path image) const;

  // NaN for an empty cell.
  float read_cell(size_t label, const CsvTable& table, const CsvRow& row, size_t column);
  float class_id(size_t label, const std::string& name);
  // The label that a layout with one unnamed category fills, if the task has one. `place` names that layout in errors.
  std::optional<size_t> only_category(const fs::path& place) const;
  std::optional<size_t> mask_label() const { return find_kind(labels_, LabelSpec::Kind::mask); }
  // With only its mask. The task must want one.
  Sample masked_sample(fs::path image, fs::path mask) const;

  // Hands the labels to `dataset`. Classes were numbered as they turned up; this sorts a category's, and renumbers
  // the samples.
  void finish(Dataset& dataset) const;

 private:
  std::vector<LabelSpec> labels_;
  std::vector<std::map<std::string, int>> class_ids_;
};

// The position of the label called `name`. Throws an InputError that suggests the nearest name.
size_t find_label(const std::vector<LabelSpec>& labels, const std::string& name);

std::vector<std::string> label_names(const std::vector<LabelSpec>& labels);

}  // namespace tercel
