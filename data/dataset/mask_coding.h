#pragma once

#include "data/dataset/label_book.h"
#include "data/dataset/recordings.h"
#include "data/image/image.h"

namespace tercel {

// What a set calls the values in its masks.
struct ValueNames {
  std::vector<std::string> names;  // by value; an empty name means unlabelled. None at all if the set does not say.
  std::string origin;

  // From the classes.txt in `folder` or in the one above it, if there is one.
  static ValueNames near(const fs::path& folder);
};

// Works out which of the task's classes each value stands for, and gives that coding to the samples with a mask in
// `out.sequences` from `first` on. docs/data.md has the rules.
void code_masks(ValueNames values, size_t first, LabelBook& labels, Recordings& out);

// A sample's mask at its own size, as the task's classes. Throws an InputError that names the file.
Image read_class_mask(const Sample& sample);
// The same for values that have been read already.
void to_classes(Image& mask, const Sample& sample);

}  // namespace tercel
