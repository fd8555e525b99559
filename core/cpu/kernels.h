#pragma once

#include <cstdint>

#include "core/ops/response_norm.h"
#include "core/ops/window.h"
#include "core/plan/formula_program.h"

// The SIMD kernels: pure functions of pointers and sizes, compiled once for each instruction set from kernels/.
// They may load up to `Memory::slack` bytes past the end of any array, and store exactly what they are asked to.

namespace tercel::cpu {

// Offsets are in floats throughout.

// Memory that a chain's next tile will read. Kernels that are bound by arithmetic fetch it as they go, so that those
// bound by memory find it in cache.
struct Lookahead {
  struct Span {
    const char *next, *end;
  };
  Span *span, *end;
};

// A run of inputs that is contiguous in the image and in the weights, relative to a pixel.
struct Segment {
  int32_t input, weight, length;
};

struct Pixel {
  int32_t input, output;
};

// Output pixels whose windows meet the padding in the same way, so that one list of segments serves them all.
struct Patch {
  const Segment* segments;
  int segment_count;
  const Pixel* pixels;
  int pixel_count;
};

// output = activation(patch x weights + bias + residual), for `channels` output channels.
struct Product {
  const float* input;
  const float* weights;  // panels of [depth][panel_width], or for `dot` plain rows of [depth]
  int depth;
  int channels;
  float* output;
  const float* bias = nullptr;
  const float* residual = nullptr;
  Activation activation = Activation::none;
  Lookahead* ahead = nullptr;
};

// gradient[channel][depth] += dy x patch
struct WeightGrad {
  // Pixels summed in registers at a time: their strip of inputs fills half of a 32 kB L1.
  static constexpr int chunk = 168;
  static constexpr int scratch_floats(int channels) { return chunk * (channels + 8 + 3 * 16) + 16; }

  const float* input;
  const float* dy;
  int depth;
  int channels;
  float* gradient;
  float* scratch;
  Lookahead* ahead = nullptr;
};

// A square of outputs that a kernel computes together, or of the inputs that they read.
struct Square {
  int32_t offset;          // of its corner in the sample, which may lie in the padding
  uint16_t rows, columns;  // a bit for each that is in the image
};

// A run of a Winograd convolution's squares, and their transforms: [plane][square][channel].
struct Squares {
  TERCEL_PORTABLE static constexpr int planes(int side) { return (side + 2) * (side + 2); }

  int side;  // of a square of outputs: 2 to 4, and for gradients always 4
  const Square* of_sample;
  int per_sample, sample_size;
  int64_t first;  // counting through the batch
  int count;
  int row_stride, pixel_stride;
  int channels;
  float* transformed;
  int transformed_stride;
  int64_t plane_stride;
};

// A row of squares of a depthwise convolution whose window is 3x3 or 5x5.
struct DepthwiseRow {
  enum class Stride : uint8_t { one, two, half };  // half is the input's gradient of two
  struct Pair {
    Square read, written;
  };
  struct Steps {
    int64_t row, pixel;
  };

  TERCEL_PORTABLE static constexpr int written_side(Stride stride) { return stride == Stride::half ? 2 : 3; }
  TERCEL_PORTABLE static constexpr int read_side(Stride stride, int size) {
    return stride == Stride::half ? size / 2 + 1 : size + (stride == Stride::two ? 4 : 2);
  }

  int size;
  Stride stride;
  Steps read, written;
  const Pair *first, *last;
};

// Some rows of a depthwise convolution whose window is 3 or 5 wide, for one panel of channels. It reads padded lines,
// [pixel][panel_width].
struct DepthwiseLines {
  static constexpr int tallest_window = 5;
  // With five taps and an input, that fills 15 of x86's 16 registers.
  static constexpr int longest_tile = 9;

  // The lines that a row of outputs reads, but for those in the padding.
  struct Row {
    int32_t first_tap, taps;
    int32_t lines[tallest_window];
  };
  // Tiles of `length` outputs, side by side. The first run starts at the row's first output.
  struct Run {
    int32_t input, output, length, tiles;
  };

  int size, stride;                  // across
  int64_t row_stride, pixel_stride;  // of the outputs
  const Run* runs;
  int run_count;
  const Row* rows;
  int row_count;
  float* totals;  // if not null, it receives each row's sum, in whole vectors
  int64_t totals_stride;
  int64_t next;  // from this call's outputs to those of the next, which it fetches
};

// The weight gradient from a piece of a pooled row, where each channel of each pixel has one winning position. The
// image is first copied column by column, so that every window is one run of memory.
struct SparseWeightGrad {
  const float* image;  // padded rows, at the first column to copy
  int row_stride, pixel_stride;
  int rows, run;  // of a column
  float* columns;
  int column_count, column_stride;

  int first_window;            // from `columns` to that of the first pooled pixel's first tap
  const int32_t* tap_offsets;  // from there to that of each tap
  int pooled_stride;
  int window;  // in floats, rounded up to whole vectors
  const float* dy;
  const uint8_t* taps;
  int pixels, channels;
  float* gradient;  // [channel][window], added to
};

// One row of a max pool, or of its gradient, which reads `values` and `taps` and adds to `rows`.
struct PoolRow {
  float* const* rows;  // one for each row of the window, through all depths; null in the padding
  int row_count;
  WindowAxis width;
  int channels;
  float* values;  // either may be null
  uint8_t* taps;
  bool overlaps = true;         // if windows do not, the gradient need not read what it adds to
  const float* bias = nullptr;  // added to the values
};

// Rows of channels, with z = (x - mean) * scale + shift, and g = dy passed back through activation(z).
struct Rows {
  int64_t count;
  int channels;
  const float* x;
  const float* dy = nullptr;
  const float *mean = nullptr, *scale = nullptr, *shift = nullptr;
  Activation activation = Activation::none;
};

struct Term {
  int32_t offset;
  float weight;
};

// A row of pixels, each a weighted sum of others: that of the terms from starts[pixel] to starts[pixel + 1].
struct MixRow {
  const Term* terms;
  const int32_t* starts;
  int pixels, channels;
};

// The cross-entropy of one row of pixels, whose logits lie `share` of the way from `upper` to `lower`. Those two and
// their gradients are [class][stride].
struct LossRow {
  int width, classes, stride;
  const float *upper, *lower;
  float share;
  const float* labels;
  float* scratch;             // a vector for each class
  float* losses;              // may be null
  const float* dy = nullptr;  // if given, it adds to the gradients
  float *upper_grad = nullptr, *lower_grad = nullptr;
};

// The likeliest classes of the outputs of a resize that lie between two rows of logits.
struct CellRow {
  struct Line {
    const float* logits;
    const int32_t* winners;
  };
  // The `count` outputs from `first` on lie between the inputs `low` and `high`.
  struct Cell {
    int32_t low, high, first, count;
  };

  Line upper, lower;
  int classes;
  const Cell *first, *last;
  const float *across, *down;  // for each output, how far it lies towards `high`
  int width, rows;
  int32_t* candidates;  // scratch for each class
  float* result;
};

struct Kernels {
  const char* name;
  int lanes;
  int panel_width;
  int most_paired;
  const Kernels* narrower;  // if there is a set with half the lanes, that rounds alike

  void (*multiply)(const Product& product, const Patch& patch);
  // For up to `most_paired` channels, which would leave registers or lanes idle: the panel is [depth / 2][channel][2],
  // and each multiplication takes two inputs.
  void (*multiply_pairs)(const Product& product, const Patch& patch);
  // For a row of an image with one channel: the pixels are all 1 or all 2 inputs apart, and their outputs side by side;
  // the segments are all 3 or all 5 long. It adds no residual.
  void (*multiply_grey)(const Product& product, const Patch& patch);
  // For so few channels that a panel would be mostly padding.
  void (*dot)(const Product& product, const Patch& patch);
  void (*weight_grad)(const WeightGrad& job, const Patch& patch);
  void (*depthwise)(const Product& product, const Patch& patch);
  // Its gradient is [tap][channel].
  void (*depthwise_weight_grad)(const WeightGrad& job, const Patch& patch);
  void (*depthwise_row)(const Product& product, const DepthwiseRow& row);
  // The same, where the job's depth is the floats from one tap to the next.
  void (*depthwise_row_weight_grad)(const WeightGrad& job, const DepthwiseRow& row);
  void (*depthwise_lines)(const Product& product, const DepthwiseLines& lines);
  // Copies a whole panel of channels of each pixel.
  void (*copy_panel)(const float* x, const Pixel* pixels, int count, float* y);
  // Multiplies each row of a panel by its gate.
  void (*gate_panel)(const float* panel, const float* gates, int depth, float* gated);
  void (*winograd_input)(const float* x, const Squares& squares);
  void (*winograd_output_grad)(const float* dy, const Squares& squares);
  // Of `ending` it uses the output, bias, residual and activation.
  void (*winograd_output)(const Squares& squares, const Product& ending);
  // Between nine taps and the planes, each a run of floats. The second adds to the taps.
  void (*winograd_weights)(int side, const float* taps, int run, float* transformed, int64_t plane_stride);
  void (*winograd_weights_grad)(const float* transformed, int64_t plane_stride, int run, float* taps);
  // The three transforms of F(4, 3), down whole lines of `length` floats. They store whole vectors.
  using LineTransform = void (*)(const float* from, int64_t from_stride, int length, float* to, int64_t to_stride);
  LineTransform winograd_input_lines, winograd_weight_lines, winograd_output_lines;
  void (*sparse_weight_grad)(const SparseWeightGrad& job);
  void (*pool_row)(const PoolRow& row);
  void (*pool_row_grad)(const PoolRow& row);
  void (*mix_pixels)(const float* x, const MixRow& row, float* y);
  void (*cross_entropy_row)(const LossRow& row);
  void (*arg_max_row)(const float* logits, int pixels, int classes, int32_t* winners);
  void (*classify_cells)(const CellRow& row);
  // y = x * scale + offset, all of length `count`.
  void (*from_pixels)(const uint8_t* x, const float* scale, const float* offset, int count, float* y);

  void (*uniform)(uint64_t sample_key, int count, float* y);

  // These three add to totals[term][channel]. Scratch holds two floats a channel, and two vectors more.
  void (*sum_rows)(const Rows& rows, float* scratch, double* totals);     // x
  void (*moment_sums)(const Rows& rows, float* scratch, double* totals);  // x - mean, and its square
  void (*grad_sums)(const Rows& rows, float* scratch, double* totals);    // g, and g * (x - mean)
  // y = activation(z)
  void (*normalise)(const Rows& rows, float* y);
  // dx = scale * (g - offset - slope * (x - mean))
  void (*normalise_grad)(const Rows& rows, const float* offset, const float* slope, float* dx);

  // With `rows.dy`, y is the gradient.
  void (*response_norm)(const Rows& rows, const ResponseNorm& norm, float* scratch, float* y);
  static constexpr int response_rows = 8;
  static constexpr int response_scratch_floats(int channels, int radius) {
    return 2 * (response_rows + 1) * (channels + radius + 16) + 16;
  }

  static constexpr int formula_scratch_floats = 6144;  // within L1
  void (*formulas)(const FormulaProgram& program, const FormulaPointers& pointers, int first, int last, float* scratch);
};

}  // namespace tercel::cpu
