#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "data/dataset/dataset.h"

namespace tercel {

// Frames in the order of time: a flight, a drive, or the images of one class.
struct Sequence {
  enum class Placement {
    whole,      // on either side of the split, in one piece
    divided,    // its start in training and its end in validation
    train,      // as its folder says
    validation  // likewise
  };

  std::vector<Sample> samples;
  Placement placement = Placement::whole;
};

// What one path holds, before the split. The reader of each layout adds to it.
struct Recordings {
  std::vector<Sequence> sequences;
  std::vector<Skipped> skipped;
  std::vector<std::string> notes;
  std::vector<std::string> offered;  // its labels, wanted or not, to name when none fits

  void offer(const std::string& label) {
    if (!std::ranges::contains(offered, label)) offered.push_back(label);
  }
};

}  // namespace tercel
