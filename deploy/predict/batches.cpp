#include "deploy/predict/batches.h"

namespace tercel {

Predictor batch_predictor(const Model& model, int threads, Device device, int64_t samples, bool logits) {
  constexpr int64_t pixels_per_worker = 250'000, most_per_worker = 6, gpu_workers = 10;
  const Preprocessing input = preprocessing_of(model);
  const auto pixels = static_cast<int64_t>(input.window_bytes()) / input.channels();
  const int64_t workers = device == Device::cpu ? threads : gpu_workers;
  const int64_t batch = workers * std::clamp<int64_t>(pixels_per_worker / pixels, 1, most_per_worker);
  return Predictor(model, {.threads = threads,
                           .device = device,
                           .batch = static_cast<int>(std::min(batch, samples)),
                           .whole_windows = true,
                           .logits = logits});
}

}  // namespace tercel
