#include "core/io/graph_json.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace tercel {
namespace {

Attributes::Value attribute_value(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array() && !json.empty() && json.front().is_number_float()) return json.get<std::vector<double>>();
  return json.get<std::vector<int64_t>>();
}

}  // namespace

Json graph_to_json(const Graph& graph) {
  if (!graph.assignments().empty()) throw InputError("a graph that assigns variables cannot be stored");
  Json ops = Json::array();
  for (const Tensor tensor : graph.tensors()) {
    Json op{{"op", tensor.op().name}, {"inputs", Json::array()}, {"attributes", Json::object()}};
    for (const Tensor input : tensor.inputs()) op["inputs"].push_back(input.id());
    for (const auto& attribute : tensor.attributes().values()) {
      const auto* reals = std::get_if<std::vector<double>>(&attribute.second);
      if (reals && !std::ranges::all_of(*reals, [](double value) { return std::isfinite(value); })) {
        throw InputError("{}: an infinite or NaN attribute cannot be stored", tensor.op().name);
      }
      op["attributes"][attribute.first] = std::visit([](const auto& value) { return Json(value); }, attribute.second);
    }
    ops.push_back(std::move(op));
  }
  Json outputs = Json::object();
  for (const auto& [name, tensor] : graph.outputs()) outputs[name] = tensor.id();
  return {{"ops", std::move(ops)}, {"outputs", std::move(outputs)}};
}

Graph graph_from_json(const Json& json, std::shared_ptr<Store> store) {
  Graph graph(std::move(store));
  std::vector<Tensor> tensors;
  const auto earlier = [&](const Json& id) {
    if (id.get<uint64_t>() >= tensors.size()) throw InputError("the graph reads op {} before it exists", json_text(id));
    return tensors[id.get<uint64_t>()];
  };
  for (const Json& op : json.at("ops")) {
    std::vector<Tensor> inputs;
    for (const Json& id : op.at("inputs")) inputs.push_back(earlier(id));
    Attributes attributes;
    for (const auto& item : op.at("attributes").items()) attributes.set(item.key(), attribute_value(item.value()));
    tensors.push_back(graph.add(find_op(op.at("op").get<std::string>()), inputs, attributes));
  }
  for (const auto& item : json.at("outputs").items()) graph.output(item.key(), earlier(item.value()));
  graph.verify();
  return graph;
}

}  // namespace tercel
