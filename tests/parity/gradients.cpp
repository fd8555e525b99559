// Tercel's side of the tests of each network: one pass forwards and back, from given variables and images.
//
//     parity_gradients START.safetensors END.safetensors
//
// START holds the variables, "images", and for each output "upstream.NAME", the gradient that flows into it. Its
// metadata gives "mode", and a "config" with the sections `model` and `heads`. END gets "output.NAME", "gradient.NAME"
// for each parameter, and the running statistics after the pass.

#include <cstdio>

#include "core/base/error.h"
#include "core/graph/autograd.h"
#include "core/program.h"
#include "models/networks.h"

namespace tercel {
namespace {

Graph build_network(const Config& config, const Shape& images) {
  std::vector<Head> heads;
  for (const Config& head : config.sections("heads")) {
    const std::vector<std::string> columns(head.require<int>("width"));
    heads.push_back({.name = head.require<std::string>("name"),
                     .type = static_cast<Head::Type>(head.choice("type", Head::type_names())),
                     .labels = columns,
                     .classes = columns});
  }
  Graph graph;
  Shape shape = images;
  shape[0] = any_batch;
  const Config options = config.section("model");
  const auto outputs = find_network(options)(options, Layers(graph, 0), graph.input("images", shape), heads);
  for (size_t i = 0; i < heads.size(); ++i) graph.output(heads[i].name, outputs[i]);
  config.refuse_unknown_keys();
  return graph;
}

void add_gradients(Graph graph) {
  Tensor total = graph.constant(0);
  for (const auto& [name, output] : graph.take_outputs()) {
    graph.output("output." + name, output);
    total = total + sum(output * graph.input("upstream." + name, output.shape()));
  }
  const std::vector<Tensor> parameters = graph.parameters();
  const std::vector<Tensor> gradients = grad(total, parameters);
  for (size_t i = 0; i < parameters.size(); ++i) graph.output("gradient." + parameters[i].name(), gradients[i]);
}

void run_pass(const fs::path& start_file, const fs::path& end_file) {
  const TensorFile start = read_safetensors(start_file);
  const auto given = [&](const std::string& name) -> const Array& {
    if (!start.tensors.contains(name)) throw InputError("{}: has no '{}'", start_file.string(), name);
    return start.tensors.at(name);
  };
  const Shape& images = given("images").shape();
  const Graph graph = build_network(Config::parse(start.metadata.at("config"), "config"), images);
  add_gradients(graph);
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is_variable()) graph.store()->set(tensor.name(), given(tensor.name()));
  }

  const Mode mode = start.metadata.at("mode") == "training" ? Mode::training : Mode::inference;
  Program program = compile(graph, {.batch = images[0], .mode = mode, .threads = 2});
  for (const Tensor input : graph.inputs()) program.set(input.name(), given(input.name()));
  program.run();

  TensorFile end;
  for (const NamedTensor& output : graph.outputs())
    end.tensors.emplace(output.name, Array(program.output(output.name)));
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is("state")) end.tensors.emplace(tensor.name(), graph.store()->get(tensor.name()));
  }
  write_file(end_file, encode_safetensors(end));
}

}  // namespace
}  // namespace tercel

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw tercel::InputError("usage: parity_gradients START.safetensors END.safetensors");
    tercel::run_pass(argv[1], argv[2]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "parity_gradients: {}\n", error.what());
    return 1;
  }
}
