#pragma once

#include <span>
#include <vector>

#include "core/cpu/lowering.h"

namespace tercel::cpu {

// Divides a convolution's output into patches. The corners, edges and middle of an image each get their own list of
// segments, so padding is never copied or multiplied. The input's gradient is the same thing backwards, where each
// phase of a stride is a patch too.
class Patches {
 public:
  // A sample is cut into `bands` of rows. If it is whole, up to `together` samples share a patch, which fills the
  // tiles of its corners.
  Patches(const Window& window, bool backward, int bands, int together);

  // Into segments of length 1.
  void split_segments();
  // Those of every patch, in the order that `Block::first_table` counts them.
  std::vector<std::span<const Segment>> segment_lists() const;

  // A unit is one band of one sample.
  int64_t units() const { return int64_t{batch_} * std::ssize(bands_); }

  // For each block of `units`, calls visit(offset of its input, offset of its output, patches).
  template <class Visit>
  void for_each_block(Range units, const Visit& visit) const {
    for (int64_t unit = units.first; unit < units.last;) {
      const int64_t sample = unit / std::ssize(bands_);
      const auto samples = static_cast<int>(std::min<int64_t>(together_, units.last - unit));
      const size_t band = unit % bands_.size();
      visit(sample * input_size_, sample * output_size_, Block{bands_[band], samples, first_tables_[band]});
      unit += samples;
    }
  }

 private:
  struct Table {
    std::vector<Segment> segments;
    std::vector<Pixel> pixels;  // sample by sample
    int per_sample;
  };

 public:
  struct Block {
    const std::vector<Table>& tables;
    int samples;
    int64_t first_table;

    template <class Visit>
    void for_each_patch(const Visit& visit) const {
      for (const Table& table : tables) {
        visit(Patch{table.segments.data(), static_cast<int>(table.segments.size()), table.pixels.data(),
                    table.per_sample * samples});
      }
    }
  };

 private:
  int batch_;
  int together_;
  int64_t input_size_, output_size_;
  std::vector<std::vector<Table>> bands_;
  std::vector<int64_t> first_tables_{0};  // of each band
};

// Of one sample's input and output.
int64_t sample_bytes(const Window& window);

// The fewest bands that keep one within `bytes` of input and output, and give each worker as many units.
int count_bands(const Window& window, int workers, int64_t bytes);

}  // namespace tercel::cpu
