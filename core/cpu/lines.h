#pragma once

#include <vector>

#include "core/cpu/task.h"

namespace tercel::cpu {

// A ring of padded lines, which holds one panel of channels of the rows that a band of a depthwise convolution reads.
// With dilation, each phase of a line lies apart from the others, and is a line without dilation.
class LineRing {
 public:
  static bool suits(const Window& window);

  // A band is up to `band` rows of outputs. The lines are made from pixels of `source_channels`.
  LineRing(const Window& window, int band, int panel_width, int source_channels);

  int64_t floats() const { return int64_t{lines_} * line_floats_; }
  void clear_padding(float* ring) const;

  // The rows of the input that those of the output read.
  Range rows_read_by(Range outputs) const;

  // Where the pixels of some rows go in the ring, and where they are in the source, counting from `source`.
  struct Filling {
    int64_t source;
    const Pixel* pixels;
    int count;
  };
  Filling filling(Range rows) const;

  DepthwiseLines job(Range outputs) const;

 private:
  int place_of(int padded_x) const;
  void list_rows();
  void list_runs();

  Window window_;
  int panel_width_, source_channels_;
  int phase_length_, line_floats_, lines_;
  std::vector<Pixel> pixels_;  // twice round the ring, so that any rows are one run of them
  std::vector<int> padding_;
  std::vector<DepthwiseLines::Row> rows_;
  std::vector<DepthwiseLines::Run> runs_;
};

}  // namespace tercel::cpu
