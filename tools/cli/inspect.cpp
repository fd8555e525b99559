#include <nlohmann/json.hpp>
#include <set>

#include "core/base/text.h"
#include "core/ops/window.h"
#include "core/passes/passes.h"
#include "deploy/predict/feature_maps.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments source;
  bool graph = false;
};

// The ops that a reader thinks of as layers, each named after its first variable.
Json layers_json(const Graph& stored) {
  const Graph graph = bind_shapes(stored, 1);
  Json layers = Json::array();
  std::set<std::string> seen;
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.is("conv") && !tensor.is("batch_norm") && !tensor.is("max_pool") && !tensor.is("average_pool"))
      continue;
    const std::string layer = layer_name(tensor);
    // A layer that is used again, as a recurrent one is, has its parameters listed once.
    const bool listed = !seen.insert(layer).second;
    int64_t parameters = 0;
    for (const Tensor parameter : graph.parameters())
      parameters += !listed && layer == parameter.name().substr(0, parameter.name().rfind('.')) ? parameter.size() : 0;
    layers.push_back({{"name", layer},
                      {"op", tensor.op().name},
                      {"shape", Shape(tensor.shape().begin() + 1, tensor.shape().end())},
                      {"params", parameters},
                      {"macs", tensor.is("conv") ? window_of(tensor).multiply_adds() : 0}});
  }
  return layers;
}

std::string head_text(const Head& head) {
  return fmt::format("{}: {}{}{}", head.type_name(), join(head.columns()), head.unit.empty() ? "" : ", in " + head.unit,
                     head.trained ? "" : " (never trained, and not reported)");
}

void inspect(const Options& options, const Common& common) {
  const Model model = options.source.model();
  Json json{{"version", model_format_version},          {"params", count_parameters(model.graph)},
            {"macs", count_multiply_adds(model.graph)}, {"input", parse_json(model.preprocessing)},
            {"outputs", heads_to_json(model.heads)},    {"layers", layers_json(model.graph)}};
  if (options.graph) json["graph"] = model.graph.dump();
  if (common.json) return print_json(json);
  if (options.graph) return print(model.graph.dump());

  std::vector<std::vector<std::string>> rows{{"input", model.preprocessing}};
  for (const Head& head : model.heads) rows.push_back({"output " + head.name, head_text(head)});
  print_table(rows);
  rows = {{}, {"layer", "op", "output", "parameters", "multiply-adds"}};
  for (const Json& layer : json["layers"])
    rows.push_back({layer["name"], layer["op"], to_string(layer["shape"].get<Shape>()), json_text(layer["params"]),
                    json_text(layer["macs"])});
  rows.push_back({"total", "", "", json_text(json["params"]), json_text(json["macs"])});
  print_table(rows);
}

}  // namespace

Action inspect_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Show a model's input, outputs and layers", "inspect steering.tercel");
  arguments.required("MODEL", options->source.name, "A .tercel file, a run folder or a config");
  options->source.declare_settings(arguments);
  arguments.flag("--graph", options->graph, "Show every op of the graph instead");
  return [options](const Common& common) { inspect(*options, common); };
}

}  // namespace tercel::cli
