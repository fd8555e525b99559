#include "core/io/model.h"

#include <xxhash.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "core/base/error.h"
#include "core/io/graph_json.h"
#include "core/ops/levels.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

// Of everything but the checksum itself, in a form that does not depend on how the header was written.
std::string checksum(const TensorFile& file) {
  uint64_t hash = 0;
  const auto add = [&](std::string_view bytes) { hash = XXH64(bytes.data(), bytes.size(), hash); };
  for (const auto& [key, value] : file.metadata) {
    if (key == "checksum") continue;
    add(key);
    add(value);
  }
  for (const auto& [name, array] : file.tensors) {
    add(name);
    add(to_string(array.type()));
    add(array.bytes());
  }
  return fmt::format("{:016x}", hash);
}

template <class Enum>
Enum named(const Json& json, const char* key, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, json.at(key).get<std::string>());
  if (found == names.end()) throw InputError("an output has the unknown {} {}", key, json_text(json.at(key)));
  return static_cast<Enum>(found - names.begin());
}

Head head_from_json(const Json& json, const Graph& graph) {
  Head head{json.at("name"),   named<Head::Type>(json, "type", Head::type_names()),
            json.at("labels"), json.at("classes"),
            json.at("unit"),   json.at("trained")};
  if (head.type == Head::Type::segmentation) {
    json.at("ignore").get_to(head.ignore);
    head.others = json.at("others");
  }
  if (head.type == Head::Type::pose) {
    head.symmetry = named<Head::Symmetry>(json, "symmetry", Head::symmetry_names());
    head.has_orientation = json.value("has_orientation", true);
    head.has_scale = json.value("has_scale", true);
  }
  const int64_t labels = head.has_classes() ? 1 : head.width();
  if (std::ssize(head.labels) != labels || !head.fits(graph.find_output(head.name)))
    throw InputError("the output '{}' does not fit its labels", head.name);
  return head;
}

template <class Read>
void read_section(std::map<std::string, std::string>& metadata, const char* key, const Read& read) {
  try {
    read(at_place(key, [&] { return parse_json(metadata[key]); }));
  } catch (const Json::exception& error) {
    throw InputError("the metadata is damaged: {}", error.what());
  }
}

// Weights that lie on their levels, as those of an exported int8 model do, are stored as those levels.
Array narrowed(const Array& weights) {
  Array levels(Type{weights.shape(), DType::i8});
  for (const auto [weight, level] : std::views::zip(weights.as(), levels.as<int8_t>())) {
    const float whole = weight / weight_level;
    if (!(std::abs(whole) <= 127) || whole != std::rint(whole)) return weights;
    level = static_cast<int8_t>(whole);
  }
  return levels;
}

// In memory every variable is float32.
Array widened(Array stored) {
  if (stored.type().dtype == DType::f16) return stored.with_precision(DType::f32);
  if (stored.type().dtype != DType::i8) return stored;
  Array weights(Type{stored.shape()});
  std::ranges::transform(stored.as<int8_t>(), weights.as().begin(), [](int8_t level) { return level * weight_level; });
  return weights;
}

void check_format(const TensorFile& file) {
  const auto value = [&](const char* key) { return file.metadata.contains(key) ? file.metadata.at(key) : ""; };
  if (value("format") != "tercel")
    throw InputError("not a Tercel model, or a damaged one: its metadata has no format 'tercel'");
  if (value("version") != std::to_string(model_format_version)) {
    throw InputError("its format version is '{}', and this program reads version {}", value("version"),
                     model_format_version);
  }
  if (value("checksum") != checksum(file)) throw InputError("the file is damaged: its checksum does not match");
}

}  // namespace

const std::vector<std::string>& Head::type_names() {
  static const std::vector<std::string> names{"regression", "binary", "classes", "segmentation", "pose"};
  return names;
}

const std::vector<std::string>& Head::symmetry_names() {
  static const std::vector<std::string> names{"half_turn", "sign", "none"};
  return names;
}

bool Head::fits(Tensor output) const {
  return output.type().dtype == DType::f32 && output.rank() == (is_map() ? 4 : 2) && output.dim(0) == any_batch &&
         output.dim(-1) == width();
}

Model without_auxiliary_outputs(Model model) {
  Graph graph = clone(model.graph);
  for (const auto& [name, tensor] : graph.take_outputs()) {
    if (std::ranges::contains(model.heads, name, &Head::name)) graph.output(name, tensor);
  }
  model.graph = clone(graph);
  return model;
}

Json heads_to_json(const std::vector<Head>& heads) {
  Json list = Json::array();
  for (const Head& head : heads) {
    list.push_back({{"name", head.name},
                    {"type", head.type_name()},
                    {"labels", head.labels},
                    {"classes", head.classes},
                    {"unit", head.unit},
                    {"trained", head.trained}});
    if (head.type == Head::Type::segmentation) list.back().update({{"ignore", head.ignore}, {"others", head.others}});
    if (head.type == Head::Type::pose) {
      list.back().update({{"symmetry", Head::symmetry_names()[static_cast<size_t>(head.symmetry)]},
                          {"has_orientation", head.has_orientation},
                          {"has_scale", head.has_scale}});
    }
  }
  return list;
}

std::vector<std::string> numbered_names(int64_t count) {
  std::vector<std::string> names(count);
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  return names;
}

std::map<std::string, std::string> description_of(const Model& model) {
  const Json data{
      {"fingerprints", model.trained_on}, {"validation", model.validation_fraction}, {"aspect", model.frame_aspect}};
  return {
      {"input", model.preprocessing}, {"outputs", json_text(heads_to_json(model.heads))}, {"data", json_text(data)}};
}

Model described_model(Graph graph, std::map<std::string, std::string> metadata) {
  Model model{.graph = std::move(graph), .preprocessing = metadata["input"]};
  read_section(metadata, "outputs", [&](const Json& heads) {
    for (const Json& head : heads) model.heads.push_back(head_from_json(head, model.graph));
  });
  read_section(metadata, "data", [&](const Json& data) {
    data.at("fingerprints").get_to(model.trained_on);
    model.validation_fraction = data.at("validation");
    model.frame_aspect = data.at("aspect");
  });
  return model;
}

std::string encode_model(const Model& model, const TensorFile& extra) {
  const Graph graph = clone(model.graph);
  TensorFile file = extra;
  for (const Tensor tensor : graph.tensors()) {
    const Tensor weights = tensor.is("weight_levels") ? tensor.input(0) : Tensor();
    if (weights.is_variable() && !extra.tensors.contains(weights.name()))
      file.tensors[weights.name()] = narrowed(graph.store()->get(weights.name()));
    if (tensor.is_variable()) file.tensors.try_emplace(tensor.name(), graph.store()->get(tensor.name()));
  }

  file.metadata["format"] = "tercel";
  file.metadata["version"] = std::to_string(model_format_version);
  file.metadata["graph"] = json_text(graph_to_json(graph));
  for (const auto& [key, value] : description_of(model)) file.metadata[key] = value;
  file.metadata["checksum"] = checksum(file);
  return encode_safetensors(file);
}

Model decode_model(std::string_view bytes, TensorFile* extra) {
  TensorFile file = decode_safetensors(bytes);
  check_format(file);
  const auto store = std::make_shared<Store>();
  // Each is freed as it goes, so that the weights are never held three times.
  for (auto& [name, array] : file.tensors) store->set(name, widened(extra ? array : std::exchange(array, {})));
  Graph graph;
  read_section(file.metadata, "graph", [&](const Json& ops) { graph = graph_from_json(ops, store); });
  Model model = described_model(graph, file.metadata);
  if (extra) {
    for (const Tensor tensor : graph.tensors()) {
      if (tensor.is_variable()) file.tensors.erase(tensor.name());
    }
    *extra = std::move(file);
  }
  return model;
}

Model load_model(const fs::path& path, TensorFile* extra) {
  const bool is_run = fs::is_directory(path);
  const fs::path file = is_run ? path / run_model_file : path;
  if (is_run && !fs::exists(file)) {
    throw InputError(
        "{}: no {} here; if this is a run that was stopped, finish it with --resume, or name one of its checkpoints",
        path.string(), run_model_file);
  }
  const std::string bytes = read_file(file);
  return at_place(file.string(), [&] { return decode_model(bytes, extra); });
}

}  // namespace tercel
