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

// What the values in a set's mask files stand for.
struct MaskCoding {
  static constexpr int unknown = -1;

  std::array<int, 256> class_of{};  // a class's index, `unlabelled` or `unknown`
  std::string origin;               // what names the classes, for errors
};

struct Sample {
  fs::path image;
  int sequence = 0;           // frames of one sequence are adjacent, and in the order of time
  std::vector<float> labels;  // one per LabelSpec: a number, 0 or 1, or a class's index; NaN where missing

  // Its number in a recording, where a gap skips one; or -1 for a still, which has no neighbours in time.
  int frame = -1;
  std::vector<fs::path> lead_in;  // the frames just before it that have no labels, and so are no samples
  std::optional<size_t> record;   // its place in `image`, if that is a CIFAR file of many
  fs::path mask;                  // if it has one, that label is 1
  std::shared_ptr<const MaskCoding> coding;
  int width = 0, height = 0;  // of its image, once that has been decoded
  size_t path_index = 0;      // which of the paths given to read_dataset holds it

  // The image's path, and "#12" for a record.
  std::string name() const;
  // Whether nothing but its lead-in lies between `earlier` and it.
  bool follows(const Sample& earlier) const;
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
  std::vector<std::string> notes;  // how the data was understood, where the user should know
  // For masks that have been decoded: the pixels of each class, at the input's size.
  std::vector<int64_t> train_pixels, validation_pixels;

  size_t size(Subset subset) const;
  const Sample& sample(Subset subset, size_t index) const;
  // Where that sample stands in Subset::all.
  size_t position(Subset subset, size_t index) const;
};

inline constexpr double default_validation_fraction = 0.2;

// Reads the labels under each path, whatever its layout (see docs/data.md), and splits each path on its own.
// No image is opened, though some masks are. Frames that have none of the wanted labels are no samples.
Dataset read_dataset(const std::vector<fs::path>& paths, std::vector<LabelSpec> labels,
                     double validation_fraction = default_validation_fraction);

}  // namespace tercel
