#pragma once

#include <span>

#include "tools/cli/inputs.h"

// What `bench` shares with the part of it that needs train/.

namespace tercel::cli {

struct BenchOptions {
  ConfigArguments source;
  std::string frame, frame_format;
  int runs = 0;
  bool train = false;
  bool int8 = false;
  bool profile = false;
};

void fill_randomly(std::span<uint8_t> bytes);
// Times `call`, which runs the programs, and prints the result.
void report(const BenchOptions& options, const Common& common, const Model& model,
            const std::vector<Program*>& programs, int batch, bool tf32, const std::function<void()>& call,
            double preprocess_ms = 0);

Model quantised_for_timing(const Model& model, int threads);
void bench_training(const BenchOptions& options, const Common& common);

}  // namespace tercel::cli
