#include <nlohmann/json.hpp>
#include <set>

#include "core/base/text.h"
#include "core/ops/window.h"
#include "core/passes/passes.h"
#include "core/passes/uses.h"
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
  const Uses uses(graph);
  std::set<int> listed;
  for (const Tensor tensor : graph.tensors()) {
    const bool convolves = tensor.is("conv") || tensor.is("conv_input_grad");
    if (!convolves && !tensor.is("batch_norm") && !tensor.is("max_pool") && !tensor.is("average_pool")) continue;
    // A layer that is used again, as a recurrent one is, has its parameters listed once.
    int64_t parameters = 0;
    const auto count = [&](Tensor operand) {
      if (operand.is("weight_levels")) operand = operand.input(0);
      if (operand.is("parameter") && listed.insert(operand.id()).second) parameters += operand.size();
    };
    std::ranges::for_each(tensor.inputs(), count);
    // The bias of an int8 layer follows its multiplier.
    const bool in_int8 = convolves && tensor.input(1).is("weight_levels") && !uses.readers(tensor).empty();
    for (const Tensor reader : uses.readers(in_int8 ? uses.readers(tensor)[0] : tensor)) {
      if (reader.is("add")) std::ranges::for_each(reader.inputs(), count);
    }
    layers.push_back({{"name", layer_name(tensor)},
                      {"op", tensor.op().name},
                      {"shape", Shape(tensor.shape().begin() + 1, tensor.shape().end())},
                      {"params", parameters},
                      {"macs", convolves ? window_of(tensor).multiply_adds() : 0}});
  }
  return layers;
}

std::string head_text(const Head& head) {
  const std::vector<std::string>& columns = head.columns();
  const bool numbered = columns.size() > 3 && columns == numbered_names(std::ssize(columns));
  return fmt::format("{}: {}{}{}", head.type_name(), numbered ? "0 to " + columns.back() : join(columns),
                     head.unit.empty() ? "" : ", in " + head.unit,
                     head.trained ? "" : " (never trained, and not reported)");
}

void inspect(const Options& options, const Common& common) {
  const Model model = options.source.any_model();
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
  arguments.required("MODEL", options->source.name, "A .tercel or .onnx file, a run folder or a config");
  options->source.declare_description(arguments);
  options->source.declare_settings(arguments);
  arguments.flag("--graph", options->graph, "Show every op of the graph instead");
  return [options](const Common& common) { inspect(*options, common); };
}

}  // namespace tercel::cli
