#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "data/dataset/dataset.h"
#include "data/image/preprocess.h"

namespace tercel {

class PixelStore;

struct CacheOptions {
  int threads = 1;
  // A larger set goes to a temporary file. The default is half of the memory that is free.
  std::optional<double> memory_mb;
  // Called on the caller's thread as images are decoded. It may throw to stop the work.
  std::function<void(size_t done, size_t total)> progress;
};

// A data set with every image decoded and preprocessed, once. Images that cannot be read move from their side of
// the split to `skipped`; more than a tenth of them is an InputError, as is a mask that does not fit. Boxes become
// fractions of the input.
class CachedDataset {
 public:
  CachedDataset(Dataset dataset, const Preprocessing& preprocessing, const CacheOptions& options = {});

  const Dataset& dataset() const { return dataset_; }
  const Preprocessing& preprocessing() const { return preprocessing_; }

  // The height x width x channels bytes of dataset().sample(subset, index), with no augmentation or Radon step; or of
  // the frame `age` before it. Where a flight starts, or goes on after a gap, its first frame stands for earlier ones.
  std::span<const uint8_t> pixels(Subset subset, size_t index, int age = 0) const;
  ImageView image(Subset subset, size_t index, int age = 0) const;
  // At the input's size, for a task that has masks. All of it is unlabelled for a sample that has none.
  ImageView mask(Subset subset, size_t index) const;
  // The sample as the network takes it: preprocessing().window_bytes() of them.
  void fill_input(Subset subset, size_t index, std::span<uint8_t> out) const;

  // Changes with any pixel or label, their order or the split, but not when the files move.
  uint64_t fingerprint() const { return fingerprint_; }
  // Width over height of the images, or 0 if they differ in that.
  double frame_aspect() const { return frame_aspect_; }
  bool on_disk() const;

 private:
  // In the store, frames lie in the order of time.
  struct Slots {
    size_t own = 0;
    size_t earliest = 0;  // of the unbroken run of frames that leads to it
  };

  Dataset dataset_;
  Preprocessing preprocessing_;
  std::shared_ptr<PixelStore> store_;
  std::vector<Slots> slots_;  // by position in Subset::all
  uint64_t fingerprint_ = 0;
  double frame_aspect_ = 0;
};

}  // namespace tercel
