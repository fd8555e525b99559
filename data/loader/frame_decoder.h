#pragma once

#include <span>

#include "data/dataset/dataset.h"
#include "data/image/preprocess.h"

namespace tercel {

// The files of a sample, or of a frame of its lead-in. Strings take a fraction of the memory of paths.
struct FrameSource {
  std::string image, mask;
  std::optional<size_t> record;
  std::shared_ptr<const MaskCoding> coding;
};

struct DecodedFrame {
  std::optional<Skipped> failure;
  int width = 0, height = 0;          // of the image
  std::vector<int64_t> class_pixels;  // of the mask, at the input's size
};

// What a slot holds, at the input's size.
struct SlotViews {
  ImageView image;  // before any Radon step
  ImageView input;  // after it
  ImageView mask;   // for a task that has masks; all of it is unlabelled for a sample that has none
};

// Brings a frame and its mask to the input's size, in a slot of bytes.
class FrameDecoder {
 public:
  FrameDecoder(const Dataset& dataset, const Preprocessing& input);

  size_t slot_bytes() const;
  SlotViews views(const uint8_t* slot) const;
  size_t mask_classes() const { return mask_classes_; }

  // From any thread. A file that cannot be read is the `failure`, and a mask that does not fit is an InputError.
  DecodedFrame decode(const FrameSource& source, std::span<uint8_t> slot) const;

 private:
  bool has_radon() const { return input_.radon != Preprocessing::Tomography::none; }
  size_t mask_start() const { return input_.bytes() * (has_radon() ? 2 : 1); }

  Preprocessing input_, before_radon_;
  bool has_masks_ = false;
  size_t mask_classes_ = 0;
};

}  // namespace tercel
