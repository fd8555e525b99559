#include <nlohmann/json.hpp>
#include <utility>

#include "data/image/codec.h"
#include "data/image/listing.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/results.h"

namespace tercel::cli {
namespace {

struct Options {
  std::string model, out;
  std::vector<std::string> inputs;
  bool force = false;
};

void predict_tensors(const Model& model, const Options& options, const Common& common) {
  const std::string& file = options.inputs.front();
  if (options.inputs.size() > 1 || options.out.empty())
    throw InputError("{}: a file of tensors must be the only input, and needs --out", file);
  const TensorFile given = read_safetensors(file);
  const Type& wanted = model.graph.find_input(image_input).type();
  const auto found = given.tensors.find(image_input);
  if (found == given.tensors.end() || found->second.shape().empty())
    throw InputError("{}: expected a tensor '{}' of {}", file, image_input, to_string(wanted));
  const Array& images = found->second;
  Type each = images.type();
  const int64_t count = std::exchange(each.shape[0], any_batch);
  if (each != wanted)
    throw InputError("{}: '{}' must be {}, not {}", file, image_input, to_string(wanted), to_string(images.type()));

  Predictor predictor = evaluation_predictor(model, {common.threads, common.device()}, count);
  const Predictions predictions(predictor, count, common.threads, [&](size_t i, std::span<uint8_t> pixels) {
    std::ranges::copy(images.as<uint8_t>().subspan(i * pixels.size(), pixels.size()), pixels.begin());
  });
  TensorFile results;
  for (size_t i = 0; i < predictor.heads().size(); ++i)
    results.tensors[predictor.heads()[i].name] = predictions.tensor(i);
  write_file(options.out, encode_safetensors(results));
  if (common.json) print_json({{"samples", count}, {"out", options.out}});
}

void predict_images(const Model& model, const Options& options, const Common& common) {
  std::vector<fs::path> images;
  std::vector<bool> named;  // a bad file in a folder is left out, but one that was asked for by name is an error
  for (const std::string& input : options.inputs) {
    std::ranges::copy(fs::is_directory(input) ? list_images_under(input) : std::vector<fs::path>{input},
                      std::back_inserter(images));
    named.resize(images.size(), !fs::is_directory(input));
  }

  Predictor predictor = evaluation_predictor(model, {common.threads, common.device()}, std::ssize(images));
  std::vector<std::string> failures(images.size());
  ProgressBar bar("predicting");
  const auto fill = [&](size_t i, std::span<uint8_t> pixels) {
    try {
      thread_local Preprocessor preprocessor(predictor.preprocessing());
      preprocessor.run(read_image(images[i]), pixels);
    } catch (const InputError& error) {
      if (named[i]) throw;
      failures[i] = error.what();
    }
  };
  const Predictions predictions(predictor, images.size(), common.threads, fill,
                                [&](size_t done) { bar.update(static_cast<int64_t>(done), std::ssize(images)); });

  std::vector<Skipped> skipped;
  for (size_t i = 0; i < images.size(); ++i) {
    if (failures[i].empty()) continue;
    note("left out " + failures[i]);
    skipped.push_back({std::exchange(images[i], {}), failures[i]});
  }
  if (skipped.size() == images.size()) throw InputError("{}: none of its images can be read", options.inputs.front());
  if (!options.out.empty()) write_predictions(options.out, predictions, images);
  if (common.json)
    return print_json({{"predictions", predictions_json(predictions, images)}, {"skipped", skipped_json(skipped)}});
  if (options.out.empty()) print(predictions_csv(predictions, images));
}

}  // namespace

Action predict_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Run a model on images, and print a CSV row for each",
                     "predict steering.tercel frames/ --out steering.csv");
  arguments.required("MODEL", options->model, "A .tercel file or a run folder");
  arguments.required("INPUT", options->inputs, "Images, folders of them, or one .safetensors file of input tensors");
  arguments.option("--out", options->out, "Write to this .csv, .json or .safetensors file instead");
  arguments.flag("--force", options->force, "Replace that file if it exists");
  arguments.device();
  return [options](const Common& common) {
    const bool tensors = fs::path(options->inputs.front()).extension() == ".safetensors";
    using Endings = std::vector<std::string>;
    check_output(options->out, tensors ? Endings{".safetensors"} : Endings{".csv", ".json"}, options->force);
    (tensors ? predict_tensors : predict_images)(load_model(options->model), *options, common);
  };
}

}  // namespace tercel::cli
