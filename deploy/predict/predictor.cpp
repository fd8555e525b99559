#include "deploy/predict/predictor.h"

#include "core/passes/rewrite.h"

namespace tercel {
namespace {

std::vector<Head> trained_heads(std::vector<Head> heads) {
  std::erase_if(heads, [](const Head& head) { return !head.trained; });
  return heads;
}

Program compile_heads(const Model& model, const std::vector<Head>& heads, const Preprocessing& input,
                      const PredictorOptions& options) {
  Graph graph = clone(model.graph);
  for (const auto& [name, tensor] : graph.take_outputs()) {
    if (std::ranges::count(heads, name, &Head::name)) graph.output(name, tensor);
  }
  CompileOptions settings{.batch = options.batch, .device = options.device, .threads = options.threads};
  settings.shapes[image_input] = {any_batch, input.height, input.width, input.channels()};
  // A score taken on a GPU should be that of the drone's CPU.
  settings.tf32 = false;
  return compile(graph, settings);
}

}  // namespace

Preprocessing preprocessing_of(const Model& model) {
  return Preprocessing::read(Config::parse(model.preprocessing, "the model's input"));
}

Predictor::Predictor(const Model& model, const PredictorOptions& options)
    : heads_(trained_heads(model.heads)),
      preprocessor_(preprocessing_of(model)),
      batch_(options.batch),
      program_(compile_heads(model, heads_, preprocessing(), options)) {}

void Predictor::predict(const ImageView& frame) {
  preprocessor_.run(frame, pixels(0));
  run();
}

std::span<uint8_t> Predictor::pixels(int sample) {
  return program_.input(image_input).as<uint8_t>().subspan(sample * preprocessing().bytes(), preprocessing().bytes());
}

std::span<const float> Predictor::output(size_t head, int sample) {
  const int64_t width = heads_.at(head).width();
  return program_.output(heads_[head].name).as().subspan(sample * width, width);
}

size_t most_likely(std::span<const float> probabilities) {
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

}  // namespace tercel
