#pragma once

#include "data/dataset/dataset.h"

namespace tercel {

// One for each path that the set was read from, by the names, sizes and labels of its images. It is the same wherever
// the files lie and however they are split.
std::vector<std::string> path_fingerprints(const Dataset& dataset, int threads = 1);

}  // namespace tercel
