#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace tercel {

// A label that a task wants from the data.
struct LabelSpec {
  enum class Kind {
    number,
    flag,
    category,
    mask,    // a class for each pixel; a task has at most one
    object,  // the first label of a Pose, a flag; a task has at most one
    pose,    // the nine numbers that follow it
  };

  std::string name;
  Kind kind = Kind::number;
  // For a category. Left empty, they are found in the data and sorted; given, any other class is an error.
  // A mask's keep the order that the data gives them.
  std::vector<std::string> classes;
  // For a mask, as in Head.
  std::vector<int> ignore;
  std::string others;

  bool is_number() const { return kind == Kind::number || kind == Kind::pose; }
};

// The position of the first label of that kind.
std::optional<size_t> find_kind(const std::vector<LabelSpec>& labels, LabelSpec::Kind kind);

struct Sample {
  fs::path image;
  int sequence = 0;           // frames of one sequence are adjacent, and in the order of time
  std::vector<float> labels;  // one per LabelSpec: a number, 0 or 1, or a class's index; NaN where missing
};

struct Skipped {
  fs::path file;
  std::string reason;
};

// `all` is the training samples followed by the validation samples.
enum class Subset { train, validation, all };

struct Dataset {
  std::vector<LabelSpec> labels;
  std::vector<Sample> train;
  std::vector<Sample> validation;
  std::vector<Skipped> skipped;

  size_t size(Subset subset) const;
  const Sample& sample(Subset subset, size_t index) const;
  // Where that sample stands in Subset::all.
  size_t position(Subset subset, size_t index) const;
};

inline constexpr double default_validation_fraction = 0.2;

// Reads the labels under each path, whatever its layout (see docs/data.md), and splits each path on its own.
// No image is opened. Frames that have none of the wanted labels are left out.
Dataset read_dataset(const std::vector<fs::path>& paths, std::vector<LabelSpec> labels,
                     double validation_fraction = default_validation_fraction);

}  // namespace tercel
