#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "core/onnx/model.h"
#include "data/image/codec.h"
#include "deploy/predict/batches.h"
#include "deploy/predict/feature_maps.h"
#include "tools/cli/console.h"
#include "tools/cli/drawings.h"
#include "tools/cli/inputs.h"
#include "tools/cli/onnx_files.h"
#include "tools/cli/results.h"

namespace tercel::cli {
namespace {

struct Options {
  std::string model, out, layer;
  std::vector<std::string> inputs;
  bool force = false;
};

TensorFile read_tensors(const Options& options) {
  const std::string& file = options.inputs.front();
  if (options.inputs.size() > 1 || options.out.empty())
    throw InputError("{}: a file of tensors must be the only input, and needs --out", file);
  check_output(options.out, {".safetensors"}, options.force);
  return read_safetensors(file);
}

void predict_onnx(const Options& options, const Common& common) {
  const TensorFile results = run_onnx(options.model, [&] { return read_tensors(options); }, common);
  write_file(options.out, encode_safetensors(results));
  if (common.json) print_json({{"out", options.out}});
}

void predict_tensors(const Model& model, const Options& options, const Common& common) {
  const std::string& file = options.inputs.front();
  const TensorFile given = read_tensors(options);
  const Type& wanted = model.graph.find_input(image_input).type();
  const auto found = given.tensors.find(image_input);
  if (found == given.tensors.end() || found->second.shape().empty())
    throw InputError("{}: expected a tensor '{}' of {}", file, image_input, to_string(wanted));
  const Array& images = found->second;
  Type each = images.type();
  const int64_t count = std::exchange(each.shape[0], any_batch);
  if (each != wanted)
    throw InputError("{}: '{}' must be {}, not {}", file, image_input, to_string(wanted), to_string(images.type()));

  Predictor predictor = batch_predictor(model, common.threads, common.device(), count, /*logits=*/true);
  TensorFile results;
  for (const Head& head : predictor.heads()) {
    Shape shape = model.graph.find_output(head.name).shape();
    shape[0] = count;
    results.tensors[head.name] = Array(Type{shape});
  }
  const auto fill = [&](size_t i, std::span<uint8_t> pixels) {
    std::ranges::copy(images.as<uint8_t>().subspan(i * pixels.size(), pixels.size()), pixels.begin());
  };
  const auto see = [&](size_t i, std::span<const OutputMap> outputs) {
    for (size_t head = 0; head < outputs.size(); ++head) {
      const std::span all = results.tensors.at(predictor.heads()[head].name).as();
      std::ranges::copy(outputs[head].values, &all[i * outputs[head].size()]);
    }
  };
  const Predictions predictions(predictor, count, common.threads, {fill, see});
  write_file(options.out, encode_safetensors(results));
  if (common.json) print_json({{"samples", count}, {"out", options.out}});
}

// Reads the images from any thread, and remembers what became of each.
class Reader {
 public:
  explicit Reader(const std::vector<std::string>& inputs)
      : images(list_inputs(inputs)), pictures(images.size()), failures_(images.size()), first_input_(inputs.front()) {}

  std::optional<Image> read(size_t i) {
    try {
      Image image = read_image(images[i].file);
      pictures[i] = {images[i].file, image.width(), image.height()};
      return image;
    } catch (const InputError& error) {
      if (images[i].named) throw;
      failures_[i] = error.what();
      return std::nullopt;
    }
  }

  bool was_read(size_t i) const { return failures_[i].empty(); }
  // A folder is a flight, and a frame that cannot be read is a gap in it.
  bool starts_flight(size_t i) const {
    return i == 0 || !was_read(i - 1) || images[i].file.parent_path() != images[i - 1].file.parent_path();
  }

  // Names them, and returns their files.
  Json report_skipped() const {
    std::vector<Skipped> skipped;
    for (size_t i = 0; i < images.size(); ++i) {
      if (was_read(i)) continue;
      note("left out " + failures_[i]);
      skipped.push_back({images[i].file, failures_[i]});
    }
    if (skipped.size() == images.size()) throw InputError("{}: none of its images can be read", first_input_);
    return skipped_json(skipped);
  }

  const std::vector<InputImage> images;
  std::vector<Picture> pictures;

 private:
  std::vector<std::string> failures_;
  std::string first_input_;
};

void draw_features(const Model& model, const Options& options, const Common& common) {
  FeatureViewer viewer = at_place("--features", [&] {
    return FeatureViewer(model, options.layer, {.threads = common.threads, .device = common.device()});
  });
  if (!Drawings::takes(options.out)) throw InputError("--features needs --out with a folder, or a .png or .jpg file");
  Reader reader(options.inputs);
  const Drawings drawings(options.out, reader.images.size(), options.force);
  ProgressBar bar("drawing");
  for (size_t i = 0; i < reader.images.size(); ++i) {
    if (const std::optional<Image> image = reader.read(i))
      drawings.write(reader.images[i], "features", viewer.draw(*image));
    bar.update(static_cast<int64_t>(i + 1), std::ssize(reader.images));
  }
  const Json skipped = reader.report_skipped();
  if (common.json) print_json({{"out", options.out}, {"skipped", skipped}});
}

void predict_images(const Model& model, const Options& options, const Common& common) {
  Reader reader(options.inputs);
  const int64_t count = std::ssize(reader.images);
  const bool is_sequence = preprocessing_of(model).frames > 1;
  // A mask is drawn at its picture's own size, from the logits, just as evaluation scores it.
  const bool logits = Drawings::takes(options.out);
  Predictor predictor = is_sequence
                            ? Predictor(model, {.threads = common.threads, .device = common.device(), .logits = logits})
                            : batch_predictor(model, common.threads, common.device(), count, logits);
  const bool draws = Drawings::takes(options.out) && std::ranges::any_of(predictor.heads(), &Head::is_map);
  const auto drawings = draws ? std::make_unique<Drawings>(options.out, count, options.force) : nullptr;
  if (!drawings) check_output(options.out, {".csv", ".json"}, options.force);

  ProgressBar bar("predicting");
  const auto fill = [&](size_t i, std::span<uint8_t> pixels) {
    thread_local Preprocessor preprocessor(predictor.preprocessing());
    if (const std::optional<Image> image = reader.read(i)) preprocessor.run(*image, pixels);
    if (is_sequence && reader.starts_flight(i)) predictor.reset();
  };
  const auto see = [&](size_t i, std::span<const OutputMap> outputs) {
    if (drawings && reader.was_read(i)) drawings->write_outputs(reader.images[i], predictor, outputs);
  };
  const auto progress = [&](size_t done) { bar.update(static_cast<int64_t>(done), count); };
  const Predictions predictions(predictor, count, common.threads, {fill, see, progress});
  const Json skipped = reader.report_skipped();

  fs::path table = options.out;
  if (drawings) {
    drawings->write_classes(predictor.heads());
    table = drawings->is_folder() ? table / "predictions.csv" : fs::path();
  }
  if (!table.empty()) write_predictions(table, predictions, reader.pictures);
  if (common.json)
    return print_json({{"predictions", predictions_json(predictions, reader.pictures)}, {"skipped", skipped}});
  if (table.empty()) print(predictions_csv(predictions, reader.pictures));
}

}  // namespace

Action predict_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Run a model on images, and print a CSV row for each",
                     "predict steering.tercel frames/ --out steering.csv");
  arguments.required("MODEL", options->model, "A .tercel or .onnx file or a run folder");
  arguments.required("INPUT", options->inputs, "Images, folders of them, or one .safetensors file of input tensors");
  arguments.option(
      "--out", options->out,
      "Write to this .csv, .json or .safetensors file instead; or draw masks and poses in this folder, .png or .jpg");
  arguments.option("--features", options->layer, "Draw the feature maps of this layer, as inspect names it, to --out");
  arguments.flag("--force", options->force, "Replace that file if it exists");
  arguments.device();
  return [options](const Common& common) {
    const bool tensors = fs::path(options->inputs.front()).extension() == ".safetensors";
    if (tensors && options->layer.empty() && onnx::is_onnx(options->model)) return predict_onnx(*options, common);
    (!options->layer.empty() ? draw_features
     : tensors               ? predict_tensors
                             : predict_images)(load_any_model(options->model), *options, common);
  };
}

}  // namespace tercel::cli
