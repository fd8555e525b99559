#include "deploy/predict/predictor.h"

#include <utility>

#include "core/base/error.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"
#include "deploy/predict/frame_split.h"

namespace tercel {
namespace {

std::vector<Head> trained_heads(std::vector<Head> heads) {
  std::erase_if(heads, [](const Head& head) { return !head.trained; });
  return heads;
}

bool takes_single_frames(const Preprocessing& input, const PredictorOptions& options) {
  if (input.frames == 1 || options.whole_windows) return false;
  if (options.batch != 1) throw InputError("a sequence model takes a batch only as whole windows");
  return true;
}

bool gives_mask(const Head& head, const PredictorOptions& options) {
  return head.type == Head::Type::segmentation && !options.logits;
}

// With each mask in the place of its logits, which the CPU then never stores at full size.
Graph with_masks(const Model& model, const PredictorOptions& options) {
  for (const Head& head : model.heads) {
    if (head.type == Head::Type::segmentation && head.width() > 255)
      throw InputError("the output '{}' has {} classes, and a mask holds at most 255", head.name, head.width());
  }
  Graph graph = clone(model.graph);
  for (const auto& [name, tensor] : graph.take_outputs()) {
    const auto head = std::ranges::find(model.heads, name, &Head::name);
    graph.output(name, head != model.heads.end() && gives_mask(*head, options) ? arg_max(tensor) : tensor);
  }
  return graph;
}

Program compile_for(const Graph& graph, const Preprocessing& input, const PredictorOptions& options) {
  CompileOptions settings{.batch = options.batch, .device = options.device, .threads = options.threads};
  // The size may differ from the one that the graph was built for.
  Shape& shape = settings.shapes[image_input] = graph.find_input(image_input).shape();
  if (shape.size() != input.shape().size()) throw InputError("the model's input section does not fit its graph");
  std::ranges::copy(std::array{input.height, input.width, input.channels()}, shape.end() - 3);
  // A score taken on a GPU should be that of the drone's CPU.
  settings.tf32 = false;
  return compile(graph, settings);
}

void to_bytes(std::span<const float> classes, uint8_t* bytes) {
#pragma omp simd
  for (size_t i = 0; i < classes.size(); ++i) bytes[i] = static_cast<uint8_t>(static_cast<int>(classes[i]));
}

// Drops the oldest frame's part of the window and adds the newest's, or fills the window with it.
template <class T>
void push(std::span<const T> newest, std::span<T> window, bool fill) {
  std::shift_left(window.begin(), window.end(), std::ssize(newest));
  for (size_t at = fill ? 0 : window.size() - newest.size(); at < window.size(); at += newest.size())
    std::ranges::copy(newest, window.begin() + at);
}

}  // namespace

Preprocessing preprocessing_of(const Model& model) {
  return Preprocessing::read(Config::parse(model.preprocessing, "the model's input"));
}

Model with_input_size(Model model, int width, int height) {
  Config input = Config::parse(model.preprocessing, "the model's input");
  input.put("size", std::vector{width, height});
  model.preprocessing = input.text();
  return model;
}

struct Predictor::Graphs {
  Graphs(Model model, const PredictorOptions& options) : input(preprocessing_of(model)) {
    model.heads = trained_heads(model.heads);
    whole = with_masks(without_auxiliary_outputs(model), options);
    if (takes_single_frames(input, options)) split = split_by_frame(whole, input.frames);
  }

  Preprocessing input;
  Graph whole;
  std::optional<FrameSplit> split;
};

Predictor::Predictor(const Model& model, const PredictorOptions& options)
    : Predictor(model, options, Graphs(model, options)) {}

Predictor::Predictor(const Model& model, const PredictorOptions& options, const Graphs& graphs)
    : heads_(trained_heads(model.heads)),
      preprocessor_(graphs.input, options.threads),
      batch_(options.batch),
      program_(compile_for(graphs.split ? graphs.split->window : graphs.whole, graphs.input, options)),
      newest_frame_(takes_single_frames(graphs.input, options) ? graphs.input.bytes() : 0) {
  for (const Head& head : heads_)
    masks_.emplace_back(gives_mask(head, options) ? program_.graph().find_output(head.name).size() : 0);
  if (!graphs.split) return;
  frame_program_ = compile_for(graphs.split->per_frame, graphs.input, options);
  features_ = graphs.split->features;
}

void Predictor::predict(const ImageView& frame) {
  preprocessor_.run(frame, pixels(0));
  run();
}

std::span<uint8_t> Predictor::pixels(int sample) {
  if (!newest_frame_.empty()) return newest_frame_;
  const size_t bytes = preprocessing().window_bytes();
  return program_.input(image_input).as<uint8_t>().subspan(sample * bytes, bytes);
}

void Predictor::add_frame_to_window() {
  const bool fill = std::exchange(window_is_empty_, false);
  if (!frame_program_) return push<uint8_t>(newest_frame_, program_.input(image_input).as<uint8_t>(), fill);
  std::ranges::copy(newest_frame_, frame_program_->input(image_input).as<uint8_t>().begin());
  frame_program_->run();
  for (const std::string& name : features_)
    push<float>(frame_program_->output(name).as(), program_.input(name).as(), fill);
}

void Predictor::run() {
  if (!newest_frame_.empty()) add_frame_to_window();
  program_.run();
}

std::vector<Program*> Predictor::programs() {
  if (frame_program_) return {&*frame_program_, &program_};
  return {&program_};
}

OutputMap Predictor::map(size_t head, int sample) {
  const View& all = program_.output(heads_.at(head).name);
  const int64_t size = all.size() / batch_;
  const auto side = [&](size_t axis) { return heads_[head].is_map() ? static_cast<int>(all.shape()[axis]) : 1; };
  const std::span values = all.as().subspan(sample * size, size);
  if (masks_[head].empty()) return {values, side(1), side(2), static_cast<int>(all.shape().back())};
  const std::span mask = std::span(masks_[head]).subspan(sample * size, size);
  to_bytes(values, mask.data());
  return {{}, side(1), side(2), static_cast<int>(heads_[head].width()), mask};
}

size_t most_likely(std::span<const float> probabilities) {
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

}  // namespace tercel
