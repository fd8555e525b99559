#include "train/export.h"

#include <nlohmann/json.hpp>

#include "tools/cli/console.h"
#include "tools/cli/inputs.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments source;
  std::string out;
  bool force = false;
};

void export_file(const Options& options, const Common& common) {
  check_output(options.out, {".tercel"}, options.force);
  const Model model = options.source.model();
  if (options.source.is_config()) note("warning: a config has no trained weights, so this model's are random");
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
                     "A run folder, a model, a checkpoint, or a config for random weights");
  arguments.required("--out", options->out, "The .tercel file to write");
  options->source.declare_settings(arguments);
  arguments.flag("--force", options->force, "Replace that file if it exists");
  return [options](const Common& common) { export_file(*options, common); };
}

}  // namespace tercel::cli
