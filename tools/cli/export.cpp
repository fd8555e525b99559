#include "train/export.h"

#include <nlohmann/json.hpp>

#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "train/pretrained.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments source;
  std::string out;
  bool force = false;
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

void export_file(const Options& options, const Common& common) {
  check_output(options.out, {".tercel", ".onnx"}, options.force);
  const Model model = model_to_export(options.source);
  const ExportResult result = export_model(model, options.out, common.threads);
  const int64_t parameters = result.parameters;
  if (common.json)
    return print_json({{"model", options.out},
                       {"bytes", result.bytes},
                       {"params", parameters},
                       {"max_difference", result.difference}});
  print(fmt::format("Wrote {}: {} parameters in {:.2f} MB. Its outputs are within {:.1g} of the source's.\n",
                    options.out, parameters, static_cast<double>(result.bytes) / 1e6, result.difference));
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
  arguments.flag("--force", options->force, "Replace that file if it exists");
  return [options](const Common& common) { export_file(*options, common); };
}

}  // namespace tercel::cli
