#pragma once

#include "core/io/model.h"
#include "core/program.h"
#include "data/image/preprocess.h"

namespace tercel {

struct PredictorOptions {
  int threads = 0;  // 0 for one a core
  Device device = Device::cpu;

  int batch = 1;
};

Preprocessing preprocessing_of(const Model& model);

// Runs a model on frames. Training evaluates through this same class, so a score is the score of what flies.
class Predictor {
 public:
  explicit Predictor(const Model& model, const PredictorOptions& options = {});

  // The heads that were trained. `output` numbers them as this does.
  const std::vector<Head>& heads() const { return heads_; }
  const Preprocessing& preprocessing() const { return preprocessor_.settings(); }
  int batch() const { return batch_; }

  // Takes a frame of any size as the first of the batch, and runs. After the first frame it allocates nothing.
  void predict(const ImageView& frame);
  // Real numbers in the head's unit, or probabilities. Valid until the next run.
  std::span<const float> output(size_t head, int sample = 0);

  // For whole batches: where one sample's preprocessed pixels go.
  std::span<uint8_t> pixels(int sample);
  void run() { program_.run(); }
  Program& program() { return program_; }

 private:
  std::vector<Head> heads_;
  Preprocessor preprocessor_;
  int batch_;
  Program program_;
};

// The class with the highest probability.
size_t most_likely(std::span<const float> probabilities);

}  // namespace tercel
