#include "deploy/predict/feature_maps.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

constexpr const char* maps_output = "maps";

// The only op that reads the tensor, if that is a bias, a normalisation or an activation.
Tensor finishing_step(Tensor tensor) {
  std::vector<Tensor> readers;
  const Graph graph = tensor.graph();
  for (const Tensor other : graph.tensors()) {
    if (std::ranges::any_of(other.inputs(), [&](Tensor input) { return input.same_as(tensor); }))
      readers.push_back(other);
  }
  if (readers.size() != 1) return {};
  const Tensor next = readers[0];
  const bool activates = next.op().formula && next.inputs().size() == 1 && next.shape() == tensor.shape();
  // In int8 a sum is scaled too, and the ends of its levels may be its ReLU.
  const bool adjusts = (next.is("add") || next.is("multiply") || next.is("byte_levels")) && next.input(1).is_variable();
  return activates || adjusts || next.is("batch_norm") ? next : Tensor();
}

Graph up_to_layer(const Graph& whole, const std::string& layer) {
  Graph graph = clone(whole);
  graph.take_outputs();
  std::vector<std::string> names;
  Tensor found;  // a block's name stands for its last layer
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.rank() < 4 || layer_name(tensor).empty()) continue;
    if ((names.emplace_back(layer_name(tensor)) + ".").starts_with(layer + ".")) found = tensor;
    if (names.back() == layer) break;
  }
  if (found) {
    while (const Tensor next = finishing_step(found)) found = next;
    graph.output(maps_output, found);
    return graph;
  }
  if (names.empty()) throw InputError("this network has no layer with feature maps");
  throw InputError("no layer with feature maps is called '{}'; did you mean '{}'? They are {}", layer,
                   nearest_name(layer, names), join(names));
}

Image sheet_of(const OutputMap& maps) {
  constexpr int gap = 2, least_side = 96, gap_level = 255;
  const int zoom = std::max(least_side / std::max(maps.rows, maps.columns), 1);
  const int tile_width = maps.columns * zoom + gap, tile_height = maps.rows * zoom + gap;
  const auto across = static_cast<int>(std::ceil(std::sqrt(maps.channels)));
  Image sheet(across * tile_width + gap, (maps.channels + across - 1) / across * tile_height + gap, 1);
  std::fill_n(sheet.at(0, 0), sheet.pixels().size(), gap_level);
  for (int channel = 0; channel < maps.channels; ++channel) {
    float low = INFINITY, high = -INFINITY;
    for (size_t i = channel; i < maps.size(); i += maps.channels) {
      low = std::min(low, maps.values[i]);
      high = std::max(high, maps.values[i]);
    }
    for (int y = 0; y < tile_height - gap; ++y) {
      uint8_t* row = sheet.at(channel % across * tile_width + gap, channel / across * tile_height + gap + y);
      for (int x = 0; x < tile_width - gap; ++x) {
        const float level = 255 * (maps.at(y / zoom, x / zoom)[channel] - low) / (high - low);
        row[x] = std::isfinite(level) ? static_cast<uint8_t>(std::lround(level)) : 0;
      }
    }
  }
  return sheet;
}

}  // namespace

std::string layer_name(Tensor tensor) {
  if (!tensor.is("conv") && !tensor.is("batch_norm")) return "";
  const Tensor variable = tensor.input(1).is("weight_levels") ? tensor.input(1).input(0) : tensor.input(1);
  return variable.is_variable() ? variable.name().substr(0, variable.name().rfind('.')) : "";
}

FeatureViewer::FeatureViewer(const Model& model, const std::string& layer, const PredictorOptions& options)
    : preprocessor_(preprocessing_of(model)),
      program_(compile(up_to_layer(model.graph, layer), {.device = options.device, .threads = options.threads})) {}

Image FeatureViewer::draw(const ImageView& frame) {
  const std::span window = program_.input(image_input).as<uint8_t>();
  const size_t bytes = preprocessor_.settings().bytes();
  for (size_t at = 0; at < window.size(); at += bytes) preprocessor_.run(frame, window.subspan(at, bytes));
  program_.run();
  const View& all = program_.output(maps_output);
  const auto axis = [&](size_t from_end) { return static_cast<int>(all.shape().rbegin()[from_end]); };
  OutputMap newest{{}, axis(2), axis(1), axis(0)};
  newest.values = all.as().last(newest.size());
  return sheet_of(newest);
}

}  // namespace tercel
