#include "train/pretrained.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/onnx/model.h"
#include "core/ops/levels.h"
#include "data/dataset/known_classes.h"
#include "models/networks.h"
#include "train/library_weights.h"

namespace tercel {
namespace {

// The input section that a model file holds; empty for an ONNX file of someone else's.
Json input_of(const fs::path& path) {
  if (!onnx::is_onnx(path)) return parse_json(load_model(path).preprocessing);
  onnx::File file = onnx::read(path);
  return onnx::is_described(file) ? at_place(path.string(), [&] { return parse_json(file.metadata["input"]); })
                                  : Json();
}

void adopt_imported(Config config, const std::vector<fs::path>& init) {
  Config model = config.section("model");
  std::vector<fs::path> files = model.paths("file");
  if (files.empty()) {
    files = init;
    config.section("train").put("init", std::vector<std::string>());
  }
  if (files.size() != 1) model.fail("file", "name one .onnx or .tercel file here, or with --init");
  model.put("file", files[0].string());
  const Config input = config.section("input");
  const Json own = input_of(files[0]);
  for (const auto& item : own.items()) {
    if (!input.has(item.key())) config.set("input." + item.key() + "=" + json_text(item.value()));
  }
  if (!input.has("size")) {
    input.fail("size", files[0].filename().string() +
                           " does not say how images are prepared for it; give input.size, input.mean and input.std, "
                           "or start from what export --config makes of it");
  }
}

// No shipped config sets these, so a value that is there is the user's.
template <class T>
void adopt_unless_given(const Config& model, const std::string& key, const T& trained_with) {
  if (model.get(key, trained_with) == trained_with) return;
  model.fail(key,
             fmt::format("the weights were trained with {}; leave it out, or set train.own_settings=true to keep it",
                         trained_with));
}

void adopt_library_settings(const Config& config, const MobileNetSettings& settings) {
  adopt_unless_given(config.section("model"), "batch_norm_epsilon", settings.batch_norm_epsilon);
  adopt_unless_given(config.section("model"), "same_padding", settings.same_padding);
  config.section("input").put("mean", settings.mean);
  config.section("input").put("std", settings.std);
}

// One of our own models may have had its weights from timm.
void adopt_model_settings(const Config& model, const Graph& source) {
  const auto first = std::ranges::find_if(
      source.tensors(), [](Tensor tensor) { return tensor.is("batch_norm") && tensor.input(0).is("conv"); });
  if (first == source.tensors().end()) return;
  model.get("batch_norm_epsilon", first->attributes().real("epsilon"));
  model.get("same_padding", first->input(0).attributes().integer("same") != 0);
}

// Returns the names of the variables that the file had nothing for.
std::vector<std::string> copy_from(const fs::path& file, const Model& model, std::vector<std::string>& notes) {
  if (LibraryWeights::are_at(file)) {
    const LibraryWeights weights(file);
    if (weights.lack_settings()) {
      notes.emplace_back(
          "timm's usual padding and normalisation are assumed; weights with others, such as tf_*, must be a "
          "model.safetensors with their config.json beside it");
    }
    return weights.copy_to(model);
  }
  const Model source = load_any_model(file);
  if (is_int8(source.graph))
    throw InputError("{}: it is int8; start from the float model, which a run keeps as checkpoints/float.tercel",
                     file.string());
  if (source.preprocessing != model.preprocessing)
    notes.push_back("those weights were trained on another input: " + source.preprocessing);
  return at_place(file.string(), [&] { return copy_weights(source, model); });
}

}  // namespace

void adopt_pretrained_settings(const Config& config) {
  const Config model = config.section("model"), train = config.section("train");
  const std::vector<fs::path> init = train.paths("init");
  const bool adopts = !train.has("own_settings") || !train.require<bool>("own_settings");
  if (is_imported(model)) return adopt_imported(config, init);
  // A run that resumes has the settings already, and no more need of the file.
  if (init.size() != 1 || !fs::exists(init[0])) return;
  const fs::path ending = init[0].extension();
  if (ending == ".pt" || ending == ".pth" || ending == ".bin")
    train.fail("init", "PyTorch's own files are not read; save the state dict with safetensors.torch.save_file");
  if (LibraryWeights::are_at(init[0])) {
    if (!has_mobilenet(model)) model.fail("type", "only a network on a MobileNet takes a .safetensors file's weights");
    if (adopts) adopt_library_settings(config, LibraryWeights(init[0]).settings());
  } else if (adopts && has_mobilenet(model) && !onnx::is_onnx(init[0])) {
    adopt_model_settings(model, load_model(init[0]).graph);
  }
}

std::vector<std::string> load_initial_weights(const TrainOptions& options, const Model& model) {
  std::vector<std::string> notes{"starting from " + options.init.string()};
  const std::vector<std::string> fresh = copy_from(options.init, model, notes);
  at_place(options.init.string(), [&] { refuse_frozen_noise(model.graph, options.stages.front(), fresh); });
  if (!fresh.empty()) notes[0] += ", which has no match for " + join(fresh);
  return notes;
}

Model pretrained_model(Experiment experiment, std::vector<std::string>& notes) {
  const fs::path& file = experiment.train.init;
  for (Head& head : experiment.task.heads) {
    if (!head.classes.empty() || !LibraryWeights::are_at(file)) continue;
    const int64_t count = LibraryWeights(file).classes_for(head);
    const bool is_voc = head.is_map() && count == std::ssize(voc_classes());
    if (!is_voc) head.classes = numbered_names(count);
  }
  Model model = without_auxiliary_outputs(experiment.build_model());
  const std::vector<std::string> fresh = copy_from(file, model, notes);
  if (!fresh.empty()) {
    throw InputError("{}: it has no weights for {}; train them with tercel train --init", file.string(), join(fresh));
  }
  return model;
}

}  // namespace tercel
