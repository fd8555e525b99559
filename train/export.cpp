#include "train/export.h"

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/onnx/model.h"
#include "core/ops/levels.h"
#include "core/passes/passes.h"
#include "deploy/predict/predictor.h"
#include "train/int8/network.h"

namespace tercel {
namespace {

// The reference ops would take minutes on a large picture. A network that takes any size is checked on a small one.
Preprocessing checked_input(const Model& model) {
  constexpr int longest_side = 65;
  const Preprocessing full = preprocessing_of(model);
  Preprocessing small = full;
  small.width = std::min(full.width, longest_side);
  small.height = std::min(full.height, longest_side);
  try {
    bind_shapes(model.graph, 1, {{image_input, small.shape()}});
    return small;
  } catch (const ShapeError&) {
    return full;
  }
}

TensorFile halved_weights(const Graph& graph) {
  constexpr float largest_half = 65504;
  TensorFile file;
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.is_variable() || tensor.rank() < 2) continue;
    const Array& weights = graph.store()->get(tensor.name());
    if (std::ranges::all_of(weights.as(), [](float weight) { return std::abs(weight) <= largest_half; }))
      file.tensors[tensor.name()] = weights.with_precision(DType::f16);
  }
  return file;
}

// By the reference ops if that takes only seconds, and otherwise by the kernels with nothing fused. In int8 any
// other rounding would tip some levels over, so there it is by the same kernels.
Values expected_outputs(const Graph& graph, const Array& window, int threads) {
  constexpr int64_t most_for_references = 500'000'000;
  if (!is_int8(graph) && count_multiply_adds(graph) <= most_for_references)
    return evaluate(lower(graph, Mode::inference), {{image_input, window}});
  Program program = compile(graph, {.threads = threads, .fuse = is_int8(graph)});
  program.set(image_input, window);
  program.run();
  Values outputs;
  for (const NamedTensor& output : graph.outputs())
    outputs[output.name] = Array(program.output(output.name)).with_precision(DType::f64);
  return outputs;
}

}  // namespace

Model with_halved_weights(Model model) {
  model.graph = int8::detached(model.graph);
  for (const auto& [name, weights] : halved_weights(model.graph).tensors)
    model.graph.store()->set(name, weights.with_precision(DType::f32));
  return model;
}

ExportResult export_model(const Model& source, const fs::path& file, int threads, bool halved) {
  constexpr double tolerance = 1e-3;
  const Model model = without_auxiliary_outputs(source);
  const bool to_onnx = onnx::is_onnx(file);
  if (to_onnx && (halved || is_int8(model.graph)))
    throw InputError("{}: an ONNX export is float32; name a .tercel file, or export the float model", file.string());
  const std::string bytes = to_onnx ? onnx::encode(onnx::from_model(model))
                                    : encode_model(model, halved ? halved_weights(model.graph) : TensorFile());
  const Model written = to_onnx ? onnx::to_model(onnx::decode(bytes, {})) : decode_model(bytes);
  // An ONNX file is written for one size.
  const Preprocessing input = to_onnx ? preprocessing_of(model) : checked_input(model);
  Predictor predictor(with_input_size(written, input.width, input.height), {.threads = threads, .logits = true});
  const Graph reference = bind_shapes(model.graph, 1, {{image_input, input.shape()}});
  Array window(reference.find_input(image_input).type());
  Random random(0);
  for (uint8_t& value : window.as<uint8_t>()) value = random.integer(96, 160);
  for (int frame = 0; frame < input.frames; ++frame) {
    std::ranges::copy(window.as<uint8_t>().subspan(frame * input.bytes(), input.bytes()), predictor.pixels(0).begin());
    predictor.run();
  }
  const Values expected = expected_outputs(reference, window, threads);

  ExportResult result{bytes.size(), count_parameters(model.graph)};
  for (size_t head = 0; head < predictor.heads().size(); ++head) {
    const std::string& name = predictor.heads()[head].name;
    const std::span wanted = expected.at(name).as<double>();
    const std::span outputs = predictor.output(head);
    for (size_t i = 0; i < wanted.size(); ++i) {
      const float found = outputs[i];
      const double difference = std::abs(found - wanted[i]) / std::max(1.0, std::abs(wanted[i]));
      if (!(difference <= tolerance))
        throw Error("{}: not written: its output '{}' would be {} where the source gives {}", file.string(), name,
                    found, wanted[i]);
      result.difference = std::max(result.difference, difference);
    }
  }
  write_file(file, bytes);
  return result;
}

}  // namespace tercel
