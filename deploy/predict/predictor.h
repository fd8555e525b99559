#pragma once

#include <optional>

#include "core/io/model.h"
#include "core/program.h"
#include "data/image/preprocess.h"
#include "deploy/predict/output_map.h"

namespace tercel {

struct PredictorOptions {
  int threads = 0;  // 0 for one a core
  Device device = Device::cpu;

  int batch = 1;
  // For a sequence model: every sample is a whole window, and nothing is remembered from one run to the next.
  // Otherwise the batch is 1, and each run adds one frame to the window.
  bool whole_windows = false;
  // Whether a segmentation gives its logits, and not its mask. At full size they take time and memory.
  bool logits = false;
};

Preprocessing preprocessing_of(const Model& model);
// For a network that takes any size. One that does not is refused when it is compiled.
Model with_input_size(Model model, int width, int height);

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
  // Starts a new flight: the next frame fills a sequence model's whole window.
  void reset() { window_is_empty_ = true; }
  // Real numbers in the head's unit, probabilities, or for a map what decode.h takes. Valid until the next run.
  // A segmentation has none unless its logits were asked for; `map` gives its mask.
  std::span<const float> output(size_t head, int sample = 0) { return map(head, sample).values; }
  OutputMap map(size_t head, int sample = 0);

  // Where one sample's preprocessed pixels go: a frame, or with `whole_windows` a window.
  std::span<uint8_t> pixels(int sample);
  void run();
  // What a run runs, in order.
  std::vector<Program*> programs();

 private:
  struct Graphs;
  Predictor(const Model& model, const PredictorOptions& options, const Graphs& graphs);
  void add_frame_to_window();

  std::vector<Head> heads_;
  Preprocessor preprocessor_;
  int batch_;
  Program program_;
  std::vector<std::vector<uint8_t>> masks_;  // for each head, those of the whole batch if it gives masks

  // For a sequence model that is fed a frame at a time. The window lives in the inputs of `program_`: as features if
  // there is a `frame_program_` to make them, and otherwise as pixels.
  std::vector<uint8_t> newest_frame_;
  std::optional<Program> frame_program_;
  std::vector<std::string> features_;
  bool window_is_empty_ = true;
};

// The class with the highest probability.
size_t most_likely(std::span<const float> probabilities);

}  // namespace tercel
