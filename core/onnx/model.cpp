#include "core/onnx/model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/onnx/export.h"
#include "core/onnx/import.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace onnx {
namespace {

constexpr const char* version_key = "tercel";

// [batch, height, width, channels]
Shape guessed_input(const Port& port, const std::vector<int>& size) {
  constexpr int64_t usual_side = 224;
  Shape shape = port.shape.value_or(Shape{any_batch, 3, -1, -1});
  const auto is_colour = [&](size_t axis) { return shape.size() == 4 && (shape[axis] == 1 || shape[axis] == 3); };
  if (!is_colour(1) && !is_colour(3))
    throw InputError("its input, {}, is not one grey or RGB image; describe it with --config", declared_shape(port));
  if (is_colour(1)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  const auto side = [&](int64_t declared, size_t axis) {
    return !size.empty() ? size.at(axis) : declared > 0 ? declared : usual_side;
  };
  return {any_batch, side(shape[1], 1), side(shape[2], 0), shape[3]};
}

void add_guessed_head(Model& model, const std::string& name, Tensor output, Tensor images) {
  using enum Head::Type;
  const bool is_mask = output.rank() == 4 && output.dim(1) == images.dim(1) && output.dim(2) == images.dim(2);
  const bool is_choice = output.rank() == 2 && output.dim(1) > 1;
  Head head{name, is_mask ? segmentation : is_choice ? classes : regression, {name}};
  if (!is_mask) output = values_of_each_sample(output);
  (head.has_classes() ? head.classes : head.labels) = numbered_names(output.dim(-1));
  model.graph.output(name, is_choice && !output.is("softmax") ? softmax(output) : output);
  model.heads.push_back(std::move(head));
}

}  // namespace

File from_model(const Model& model) {
  File file = export_graph(model.graph);
  file.metadata = description_of(model);
  file.metadata[version_key] = std::to_string(model_format_version);
  return file;
}

bool is_described(const File& file) {
  const auto version = file.metadata.find(version_key);
  return version != file.metadata.end() && version->second == std::to_string(model_format_version);
}

Model to_model(const File& file) {
  if (!is_described(file)) {
    throw InputError(
        "it does not say how images are prepared for it, or what its outputs mean; describe both in a config, and run "
        "tercel export FILE.onnx --config CONFIG --out FILE.tercel");
  }
  Shape shape = image_port(file).shape.value_or(Shape{});
  if (shape.size() < 4) throw InputError("its input is not the image that its metadata describes");
  shape[0] = any_batch;
  Graph graph;
  for (const auto& [name, output] : import_network(file, graph.input(image_input, shape, DType::u8)))
    graph.output(name, output);
  return described_model(clone(graph), file.metadata);
}

Model guessed_model(const File& file, const std::vector<int>& size) {
  const Shape shape = guessed_input(image_port(file), size);
  Model model{.preprocessing = fmt::format(R"({{"size":[{},{}],"color":"{}"}})", shape[2], shape[1],
                                           shape[3] == 1 ? "grey" : "rgb")};
  const Tensor bytes = model.graph.input(image_input, shape, DType::u8);
  for (const auto& [name, output] :
       import_network(file, takes_bytes(file) ? bytes : from_pixels(bytes, {1.0 / 255}, {0})))
    add_guessed_head(model, name, output, bytes);
  model.graph = clone(model.graph);
  return model;
}

}  // namespace onnx

Model load_any_model(const fs::path& path) {
  if (!onnx::is_onnx(path)) return load_model(path);
  const onnx::File file = onnx::read(path);
  return at_place(path.string(), [&] { return onnx::to_model(file); });
}

}  // namespace tercel
