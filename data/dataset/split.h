#pragma once

#include "data/dataset/recordings.h"

namespace tercel {

// Adds the sequences of one path to `dataset`, with about `fraction` of the samples in validation. Neighbouring
// frames look alike, so sequences are held out whole; where that cannot be done, each gives up its end.
// Nothing here is random. `dataset.labels` must be set.
void split_sequences(std::vector<Sequence> sequences, double fraction, Dataset& dataset);

}  // namespace tercel
