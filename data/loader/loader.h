#pragma once

#include <span>

#include "data/loader/augment.h"
#include "data/loader/cached_dataset.h"
#include "data/loader/options.h"
#include "data/loader/sampler.h"

namespace tercel {

// Throws the InputError that a Loader would for options that do not fit the labels, so that a caller can
// have it before the images are decoded.
void check_options(const DataOptions& options, const Dataset& dataset);

// Makes training batches. Each is a function of the seed, the epoch and the step alone, whatever the number of
// threads, so a resumed run sees what an unbroken one would.
class Loader {
 public:
  struct Settings {
    int batch = 1;
    uint64_t seed = 0;
    int threads = 1;
    // It makes only this one of so many equal shares of each batch.
    int share = 0, shares = 1;
  };

  // `data` must outlive the loader.
  Loader(const CachedDataset& data, const DataOptions& options, const Settings& settings);

  // Every batch is full: the last one wraps round to the start of the epoch's order.
  int64_t steps_per_epoch() const;

  // `step` counts from 0 within the epoch. For a share, `batch` below is its size. `images` holds batch x frames x
  // height x width x channels bytes, `labels` batch x labels values, and `masks` batch x height x width classes, unless
  // it is empty.
  void fill(int64_t epoch, int64_t step, std::span<uint8_t> images, std::span<float> labels,
            std::span<float> masks = {});

  // How many different inputs it can make; or 0, if augmentation makes each one new.
  size_t distinct_inputs() const;
  // Which of those the last batch held.
  std::span<const size_t> identities() const { return identities_; }

 private:
  const CachedDataset& data_;
  Settings settings_;
  Sampler sampler_;
  Augmenter augmenter_;
  size_t forms_;  // of each sample; 0 for countless
  std::vector<size_t> order_, identities_;
  int64_t epoch_of_order_ = -1;
};

}  // namespace tercel
