#pragma once

#include "data/dataset/dataset.h"
#include "data/image/preprocess.h"
#include "data/loader/pixel_store.h"

namespace tercel {

// What fills one slot of the cache: a sample, or a frame of its lead-in.
struct CachedFrame {
  Subset side;
  Sample* sample;
  const fs::path* lead_in = nullptr;
  bool starts_run = false;

  // What decoding finds.
  uint64_t hash = 0;  // of the pixels and the labels
  std::optional<Skipped> failure;
  std::vector<int64_t> class_pixels;
};

// Brings a frame, its mask and its pose to the input's size. A slot holds the pixels, and then the mask if the task has
// masks.
class FrameDecoder {
 public:
  FrameDecoder(const Dataset& dataset, const Preprocessing& input);

  size_t slot_bytes() const;
  size_t mask_classes() const { return mask_classes_; }

  // From any thread. A file that cannot be read is the frame's `failure`, and labels that do not fit are an InputError.
  void decode(CachedFrame& frame, PixelStore& store, size_t slot) const;

 private:
  // Returns how many pixels each class has.
  std::vector<int64_t> fit_mask(Image& mask, const Sample& sample, const Region& region, std::span<uint8_t> out) const;

  Preprocessing input_;
  bool has_masks_ = false;
  size_t mask_classes_ = 0;
  std::optional<size_t> pose_;  // where its labels start
};

}  // namespace tercel
