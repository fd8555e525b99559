#pragma once

#include "data/loader/cached_dataset.h"
#include "train/experiment.h"

// From a config to its network and its data.

namespace tercel::cli {

Model untrained_model(const Config& config);

// Reads the labels, checks the options against them, and decodes the images.
CachedDataset load_data(const Experiment& experiment, int threads);
// With a progress bar, and a note for each image that is left out.
CachedDataset decode_images(Dataset dataset, const Preprocessing& preprocessing, CacheOptions options);

}  // namespace tercel::cli
