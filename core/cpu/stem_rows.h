#pragma once

#include "core/cpu/staged_rows.h"

namespace tercel::cpu {

// A first layer's convolution, by whole rows. Where each phase of the stride has three taps down, Winograd's F(4, 3)
// along that axis alone halves the multiplications. Its transforms are of whole rows, so few channels waste no lanes.
class StemRows {
 public:
  static bool suits_winograd(const Window& conv);

  StemRows(const Lowering& lowering, Step& step, const Stem& stem, Tensor conv, bool by_winograd);

  // How many rows a call gives, and how far apart they lie.
  int together() const { return by_winograd_ ? 4 : 1; }
  int64_t stride() const { return row_stride_; }

  // From the row `first`, a multiple of `together`. Of `ending` it uses the output and, unless by Winograd's method,
  // the bias, activation and lookahead.
  void compute(Worker worker, StagedRows& image, int sample, int first, Product ending) const;

 private:
  Place transform_weights(const Lowering& lowering, Tensor conv, Place packed) const;
  void compute_four(Worker worker, const float* input, float* output) const;

  Window conv_;
  const Kernels* kernels_;
  decltype(Kernels::multiply) multiply_;
  bool by_winograd_;
  int run_;  // the inputs in a row of the window
  int64_t row_stride_;
  std::vector<Segment> segments_;
  std::vector<Pixel> pixels_;
  Place weights_;

  // For Winograd's method, where a line holds a row of each phase.
  int line_ = 0, piece_ = 0;
  int64_t line_stride_ = 0, piece_stride_ = 0, plane_weights_ = 0;
  Place lines_, products_;
};

}  // namespace tercel::cpu
