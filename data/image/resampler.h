#pragma once

#include "data/image/image.h"
#include "data/image/isa.h"
#include "data/image/resize_weights.h"

namespace tercel::frame {

// Crops, resizes and converts frames of one size and format, with no allocation after it is made.
class Resampler {
 public:
  struct Target {
    int width, height, channels;
    bool area;  // or else bilinear
  };

  Resampler(const ImageView& frame, const Region& crop, const Target& target, int threads = 1,
            const Kernels& kernels = best_kernels());

  bool suits(const ImageView& frame) const;
  void run(const ImageView& frame, uint8_t* out);

 private:
  void add_plane(int row_bytes, int rows, Samples samples, const Axis& down, const Axis& across);
  void run_share(int share);

  const Kernels& kernels_;
  ImageView planned_for_;
  int threads_;
  Axis down_, across_, chroma_down_, chroma_across_;
  Resampling work_{};
  // A plane whose rows are shorter than a vector is copied here.
  struct Padded {
    int row_bytes = 0;
    std::vector<uint8_t> rows;
  } padded_[3];
  std::vector<Scratch> scratch_;  // a share for each thread
};

}  // namespace tercel::frame
