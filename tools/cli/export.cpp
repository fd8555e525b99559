#include "train/export.h"

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/onnx/model.h"
#include "core/ops/levels.h"
#include "data/csv/csv_table.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "train/int8/filters.h"
#include "train/int8/search.h"
#include "train/pretrained.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments source;
  std::string out;
  std::vector<std::string> data;
  std::string max_loss = "1";
  bool force = false, int8 = false, fp16 = false;
};

Model model_to_export(const ConfigArguments& source) {
  if (!source.is_config() && !source.init.empty())
    throw InputError("--init goes with a config, and {} is a model", source.name);
  if (!source.is_config()) return source.model();
  const Experiment experiment = Experiment::read(source.load());
  if (!experiment.train.init.empty()) {
    std::vector<std::string> notes;
    Model model = pretrained_model(experiment, notes);
    for (const std::string& text : notes) note(text);
    return model;
  }
  Model model = experiment.build_model();
  if (experiment.untrained_variables(model).empty()) return model;
  if (!source.description.empty())
    experiment.config.section("model").fail("outputs", "must name the file's output for every head");
  note("warning: a config has no trained weights, so this model's are random");
  return model;
}

void check_precision(const Options& options) {
  if (options.int8 && options.fp16) throw InputError("--int8 and --fp16 do not go together");
  if (options.int8 && options.data.empty())
    throw InputError("--int8 needs --data, labelled pictures to calibrate and score on, such as the training set");
  if (!options.int8 && !options.fp16 && !options.data.empty()) throw InputError("--data goes with --int8 or --fp16");
  if ((options.int8 || options.fp16) && onnx::is_onnx(options.out))
    throw InputError("{}: an ONNX export is float32; name a .tercel file", options.out);
}

int8::Outcome shrink(const Model& model, const Options& options, double most_loss, int threads) {
  const std::vector<fs::path> data(std::from_range, options.data);
  if (options.int8) return int8::quantise_within(model, data, most_loss, threads);
  if (options.fp16 && is_int8(model.graph))
    throw InputError("{}: it is int8, which is smaller already", options.source.name);
  // A checkpoint's weights lie between their levels.
  int8::settle_weights(model.graph);
  int8::Outcome outcome{options.fp16 ? with_halved_weights(model) : model};
  if (!data.empty()) outcome.scores = int8::Judge(model, data, threads).compare(outcome.model);
  return outcome;
}

std::string describe(const int8::Outcome& outcome, const char* precision) {
  std::string text = outcome.layers > 0 ? fmt::format("Calibrated on {} samples.\n", outcome.calibration_samples) : "";
  for (const int8::Comparison& score : outcome.scores) {
    text += fmt::format("{} {} on {} samples: {:.4f} in float32, {:.4f} in {}\n", score.head, score.metric,
                        score.samples, score.before, score.after, precision);
  }
  if (outcome.in_float.empty()) return text;
  return text + fmt::format("{} of {} layers stay in float32: {}\n", outcome.in_float.size(), outcome.layers,
                            join(outcome.in_float));
}

void export_file(const Options& options, const Common& common) {
  check_output(options.out, {".tercel", ".onnx"}, options.force);
  check_precision(options);
  const std::optional<double> most_loss = parse_number(options.max_loss);
  if (!most_loss || !(*most_loss >= 0))
    throw InputError("--max-loss: expected points from 0 up, not '{}'", options.max_loss);
  const int8::Outcome outcome = shrink(model_to_export(options.source), options, *most_loss, common.threads);
  const char* precision = options.fp16 ? "float16" : is_int8(outcome.model.graph) ? "int8" : "float32";
  if (int8::worst_loss(outcome.scores) > *most_loss) {
    throw Error("{}: not written: it would lose {:.2f} points, and --max-loss is {}{}\n{}", options.out,
                int8::worst_loss(outcome.scores), *most_loss,
                options.int8 ? "; calibrate on more data, or end its training with an int8 stage" : "",
                describe(outcome, precision));
  }
  const ExportResult result = export_model(outcome.model, options.out, common.threads, options.fp16);
  if (common.json) {
    Json json{{"model", options.out},
              {"bytes", result.bytes},
              {"params", result.parameters},
              {"max_difference", result.difference},
              {"precision", precision}};
    for (const int8::Comparison& score : outcome.scores)
      json["scores"][score.head] = {{"metric", score.metric}, {"before", score.before}, {"after", score.after}};
    if (options.int8) json["float_layers"] = outcome.in_float;
    return print_json(json);
  }
  print(describe(outcome, precision));
  print(fmt::format("Wrote {}: {} parameters in {:.2f} MB.", options.out, result.parameters,
                    static_cast<double>(result.bytes) / 1e6));
  print(options.int8 || options.fp16
            ? "\n"
            : fmt::format(" Its outputs are within {:.1g} of the source's.\n", result.difference));
}

}  // namespace

Action export_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Write a model as one checked file, which is all that running it needs",
                     "export runs/steering --out steering.tercel");
  arguments.required("SOURCE", options->source.name,
                     "A run folder, a .tercel or .onnx file, a checkpoint, or a config");
  arguments.required("--out", options->out, "The .tercel or .onnx file to write");
  options->source.declare_description(arguments);
  arguments.option("--init", options->source.init,
                   "The weights for a config, such as torchvision's; random by default");
  options->source.declare_settings(arguments);
  arguments.flag("--int8", options->int8, "Quantise it: a quarter of the size, and faster");
  arguments.flag("--fp16", options->fp16, "Store the weights as float16: half the size, at the same speed");
  arguments.option("--data", options->data, "Labelled data to calibrate and score on; may be given many times");
  arguments.option("--max-loss", options->max_loss,
                   "The most that it may lose: points of accuracy or IoU, each worth 3% of an RMSE; 1 by default");
  arguments.flag("--force", options->force, "Replace that file if it exists");
  return [options](const Common& common) { export_file(*options, common); };
}

}  // namespace tercel::cli
