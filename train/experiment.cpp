#include "train/experiment.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "data/dataset/known_classes.h"
#include "models/networks.h"
#include "train/pretrained.h"

namespace tercel {
namespace {

// `mean` and `std` are of values from 0 to 1, as torchvision gives them.
Tensor scaled_images(Graph graph, const Config& section, const Preprocessing& input) {
  const auto per_channel = [&](const char* key, double fallback, Range range) {
    std::vector<double> values = section.get(key, std::vector{fallback}, range);
    if (values.size() == 1) values.resize(input.channels(), values[0]);
    if (std::ssize(values) != input.channels()) section.fail(key, "needs one number, or one for each channel");
    return values;
  };
  std::vector<double> offset = per_channel("mean", 0, {0, 1});
  std::vector<double> scale = per_channel("std", 1, {1e-3, 1});
  for (size_t c = 0; c < scale.size(); ++c) {
    offset[c] = 0 - offset[c] / scale[c];
    scale[c] = 1 / (255 * scale[c]);
  }
  return from_pixels(graph.input(image_input, input.shape(), DType::u8), scale, offset);
}

void put_paths(Config section, const std::string& key, const std::vector<fs::path>& paths) {
  section.put(key, std::vector<std::string>(paths.begin(), paths.end()));
}

// A number in place of a head's classes stands for that many, named "0", "1" and so on.
void name_counted_classes(const Config& task) {
  for (Config head : task.sections("heads")) {
    if (head.json().contains("classes") && head.json().at("classes").is_number())
      head.put("classes", numbered_names(head.require<int>("classes", {2, 1e5})));
  }
}

}  // namespace

TrainOptions TrainOptions::read(const Config& train) {
  TrainOptions options;
  if (train.has("epochs") || train.sections("stages").empty())
    options.epochs = train.get("epochs", options.epochs, {1, 1e6});
  options.batch = train.get("batch", options.batch, {1, 65536});
  options.accumulate = train.get("accumulate", options.accumulate, {1, 65536});
  options.seed = train.get("seed", options.seed, {.low = 0});
  options.optimiser = Optimiser::read(train);
  options.patience = train.get("patience", options.patience, {.low = 0});
  options.keep_best = train.choice("keep", {"best", "last"}) == 0;
  options.tf32 = train.get("tf32", options.tf32);
  const std::vector<fs::path> init = train.paths("init");
  if (init.size() > 1) train.fail("init", "names one model");
  if (!init.empty()) options.init = init[0];
  put_paths(train, "init", init);

  options.frozen = train.get("frozen", options.frozen);
  options.stages = read_stages(train, {options.epochs, options.optimiser.rate.peak, options.frozen});
  options.epochs = 0;
  for (const Stage& stage : options.stages) options.epochs += stage.epochs;
  if (train.get("from_scratch", false)) {
    if (!init.empty()) train.fail("from_scratch", "does not go with --init or train.init");
    options.frozen.clear();
    const Stage last = options.stages.back();
    const int in_float = options.epochs - (last.int8 ? last.epochs : 0);
    options.stages.assign(in_float > 0 ? 1 : 0, {in_float, options.stages.front().learning_rate});
    if (last.int8) options.stages.push_back({last.epochs, last.learning_rate, {}, true});
  }
  return options;
}

TrainOptions TrainOptions::during(const Stage& stage) const {
  TrainOptions options = *this;
  options.optimiser.rate.peak = stage.learning_rate;
  options.frozen = stage.frozen;
  return options;
}

Experiment Experiment::read(const Config& config) {
  // A misspelt section would otherwise show as keys that are missing from the right one.
  config.allow_only({"model", "input", "task", "data", "train"});
  adopt_pretrained_settings(config);
  name_counted_classes(config.section("task"));

  Experiment experiment{config, Preprocessing::read(config.section("input")), Task::read(config.section("task")),
                        DataOptions::read(config.section("data")), TrainOptions::read(config.section("train"))};
  put_paths(config.section("data"), "path", experiment.data.paths);
  const Model model = experiment.build_model();
  for (const Stage& stage : experiment.train.stages) freeze(model.graph, stage.frozen);
  config.refuse_unknown_keys();
  return experiment;
}

Model Experiment::build_model() const {
  Task known = task;
  for (Head& head : known.heads) {
    if (head.type == Head::Type::classes && head.classes.empty()) head.classes = {"first", "second"};
    if (head.type == Head::Type::segmentation && head.classes.empty()) head.classes = voc_classes();
  }
  Model model{.heads = known.heads};
  const Config options = config.section("model");
  const Network network = find_network(options);
  const Tensor images = scaled_images(model.graph, config.section("input"), input);
  try {
    known.add_outputs(network(options, Layers(model.graph, train.seed), images, known.heads));
  } catch (const ShapeError& error) {
    config.section("input").fail("size", fmt::format("does not fit the network: {}", error.what()));
  }
  for (const Head& head : known.heads) {
    const Tensor output = model.graph.find_output(head.name);
    const bool covers_input = output.rank() == 4 && output.dim(1) == input.height && output.dim(2) == input.width;
    if (head.fits(output) && (head.type != Head::Type::segmentation || covers_input)) continue;
    options.fail("type", fmt::format("this network gives the head '{}' {}, which does not suit the type '{}'",
                                     head.name, to_string(output.shape()), head.type_name()));
  }
  model.preprocessing = json_text(config.section("input").json());
  return model;
}

std::set<std::string> Experiment::untrained_variables(const Model& model) const {
  const Config options = config.section("model");
  if (!is_imported(options)) return matching_variables(model.graph, {"*"});
  std::set<std::string> names;
  for (const Head& head : task.heads) {
    if (!options.section("outputs").has(head.name))
      names.insert({"head." + head.name + ".weight", "head." + head.name + ".bias"});
  }
  return names;
}

void Experiment::expect_pretrained_weights() const {
  if (!train.init.empty() || train.stages.front().frozen.empty()) return;
  const Model model = build_model();
  const std::set<std::string> untrained = untrained_variables(model);
  refuse_frozen_noise(model.graph, train.stages.front(), {untrained.begin(), untrained.end()});
}

std::vector<std::string> copy_weights(const Model& source, const Model& model) {
  Store& from = *source.graph.store();
  std::vector<std::string> fresh;
  bool copied = false;
  // A head of the same shape may mean something else.
  const auto of_another_head = [&](const std::string& name) {
    return std::ranges::any_of(model.heads, [&](const Head& head) {
      const auto same = [&](const Head& other) {
        return other.name == head.name && other.type == head.type && other.columns() == head.columns();
      };
      return name.starts_with("head." + head.name + ".") && std::ranges::none_of(source.heads, same);
    });
  };
  for (const Tensor variable : model.graph.tensors()) {
    if (!variable.is_variable()) continue;
    if (from.has(variable.name()) && from.get(variable.name()).type() == variable.type() &&
        !of_another_head(variable.name())) {
      model.graph.store()->set(variable.name(), from.get(variable.name()));
      // A head's bias may fit by chance where nothing else does.
      copied |= variable.rank() > 1;
    } else {
      fresh.push_back(variable.name());
    }
  }
  if (!copied) {
    throw InputError(
        "none of its weights has the name and shape of one in this network; to give the model itself a new head, use "
        "the config fine-tune");
  }
  return fresh;
}

}  // namespace tercel
