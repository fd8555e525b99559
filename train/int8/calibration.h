#pragma once

#include <functional>

#include "train/int8/network.h"

namespace tercel::int8 {

// Inputs of a network, each as the bytes of its image.
struct Samples {
  size_t count = 0;
  Shape shape;  // of the input, with its batch axis
  std::function<void(size_t index, std::span<uint8_t> pixels)> fill;
  int threads = 0;
};

// Runs the graph on each sample, and shows `see` each output.
void run_samples(const Graph& graph, const Samples& samples,
                 const std::function<void(size_t output, const View&)>& see);

// What each channel of a tensor held. The range always includes 0.
struct Statistics {
  Floats low, high, mean;
};

// Of every tensor that may be bytes, by its id.
std::map<int, Statistics> calibrate(const Network& network, const Samples& samples);

// value = level * step + offset, for each channel, where the byte `zero` is level 0.
struct Grid {
  Floats step, zero, offset;
};

struct GridOptions {
  bool is_mixed;   // a convolution adds up its channels
  bool is_scarce;  // a sample gives each channel one value, so the range that was seen is too narrow
};
Grid fit_grid(const Statistics& statistics, const GridOptions& options);

}  // namespace tercel::int8
