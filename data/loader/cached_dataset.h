#pragma once

#include "data/loader/frame_cache.h"

namespace tercel {

// A data set with every image decoded and preprocessed, once. Images that cannot be read move from their side of
// the split to `skipped`; more than a tenth of them is an InputError, as is a mask that does not fit. Boxes become
// fractions of the input.
class CachedDataset {
 public:
  CachedDataset(Dataset dataset, const Preprocessing& preprocessing, const CacheOptions& options = {});

  const Dataset& dataset() const { return dataset_; }
  const Preprocessing& preprocessing() const { return preprocessing_; }

  // The frame of dataset().sample(subset, index), or the one `age` before it. Where a flight starts, or goes on after a
  // gap, its first frame stands for earlier ones. It lasts until this thread next reads one.
  SlotViews read(Subset subset, size_t index, int age = 0) const;
  Image image(Subset subset, size_t index, int age = 0) const { return Image(read(subset, index, age).image); }
  Image mask(Subset subset, size_t index) const;
  // The sample as the network takes it: preprocessing().window_bytes() of them.
  void fill_input(Subset subset, size_t index, std::span<uint8_t> out) const;

  // Changes with any pixel or label, their order or the split, but not when the files move.
  uint64_t fingerprint() const { return fingerprint_; }
  // Of the data as it was listed, unreadable images included.
  const std::vector<std::string>& path_fingerprints() const { return path_fingerprints_; }
  // Width over height of the images, or 0 if they differ in that.
  double frame_aspect() const { return frame_aspect_; }

 private:
  // In the cache, frames lie in the order of time.
  struct Slots {
    size_t own = 0;
    size_t earliest = 0;  // of the unbroken run of frames that leads to it
  };

  void describe_sample(Sample& sample, Subset side, const Slots& slots);

  Dataset dataset_;
  Preprocessing preprocessing_;
  std::vector<std::string> path_fingerprints_;
  std::shared_ptr<const FrameCache> cache_;
  std::vector<Slots> slots_;  // by position in Subset::all
  uint64_t fingerprint_ = 0;
  double frame_aspect_ = 0;
};

}  // namespace tercel
