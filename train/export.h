#pragma once

#include "core/io/model.h"

namespace tercel {

struct ExportResult {
  size_t bytes = 0;
  int64_t parameters = 0;
  double difference = 0;  // the largest, relative to the size of the output
};

// Writes the model, as ONNX if the name ends in .onnx, without any training state or auxiliary head. First it opens
// those bytes as flight would, and checks their outputs on a test picture against the source model's.
// With `halved`, it stores as float16 the weights that `with_halved_weights` has rounded.
ExportResult export_model(const Model& source, const fs::path& file, int threads, bool halved = false);

// A copy with the weights of its layers rounded to float16. Biases, statistics and any layer beyond its range are kept.
Model with_halved_weights(Model model);

}  // namespace tercel
