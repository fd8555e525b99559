// The types of layer that a config can list, and their keys.

#include "models/layer_types.h"

#include <map>
#include <numeric>

#include "layers/aspp.h"
#include "layers/gru.h"
#include "layers/inception.h"
#include "layers/inverted_residual.h"
#include "layers/residual.h"

namespace tercel {
namespace {

using Numbers = std::vector<int>;

constexpr Range positive{1, 16384};

template <class T>
const T& choose(const Config& entry, const char* key, const std::map<std::string, T>& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  return choices.at(names[entry.choice(key, names)]);
}

struct Call {
  Config entry;
  Layers layers;
  std::string name;
  std::vector<Tensor> inputs;

  Tensor x() const {
    if (inputs.size() != 1) entry.fail("from", "this type of layer reads one other");
    return inputs[0];
  }
  const std::vector<Tensor>& several() const {
    if (inputs.size() < 2) entry.fail("from", "this type of layer reads two or more others");
    return inputs;
  }
  Layers scope() const { return layers.scope(name); }

  int count(const char* key) const { return entry.require<int>(key, positive); }
  int count(const char* key, int fallback) const { return entry.get(key, fallback, positive); }
  Numbers per_axis(const char* key, const Numbers& fallback, Range range = positive) const {
    return entry.get(key, fallback, range);
  }

  Nonlinearity activation(const std::string& fallback) const {
    static const std::map<std::string, Nonlinearity> functions{{"none", linear},
                                                               {"relu", relu},
                                                               {"relu6", relu6},
                                                               {"hard_swish", hard_swish},
                                                               {"hard_sigmoid", hard_sigmoid},
                                                               {"sigmoid", sigmoid},
                                                               {"tanh", tanh}};
    entry.get("activation", fallback);
    return choose(entry, "activation", functions);
  }

  WindowOptions window(const Numbers& stride, const Numbers& pad) const {
    return {.stride = axes(per_axis("stride", stride)),
            .pad = axes(per_axis("pad", pad, {0, positive.high})),
            .same = entry.get("same_padding", false)};
  }
  static PerAxis axes(const Numbers& values) { return Shape(values.begin(), values.end()); }
};

Tensor listed_conv(Call& call) {
  const Numbers size = call.per_axis("size", {3});
  const int dilation = call.count("dilation", 1);
  Numbers pad = size;
  for (int& each : pad) each = each / 2 * dilation;
  WindowOptions window = call.window({1}, pad);
  window.dilation = dilation;
  window.groups = call.count("groups", 1);
  const ConvLayer layer{call.count("channels"), Call::axes(size), window, call.entry.get("bias", true)};
  return call.activation("none")(call.layers.conv(call.name, call.x(), layer));
}

Tensor listed_dense(Call& call) {
  return call.activation("none")(call.layers.dense(call.name, call.x(), call.count("units")));
}

Tensor listed_conv_block(Call& call) {
  return conv_block(call.scope(), call.x(),
                    {call.count("channels"), call.count("size", 3), call.count("stride", 1), call.count("dilation", 1),
                     call.count("groups", 1), call.activation("relu")});
}

Tensor listed_inverted_residual(Call& call) {
  return inverted_residual(
      call.scope(), call.x(),
      {call.count("expanded"), call.count("channels"), call.count("size", 3), call.count("stride", 1),
       call.count("dilation", 1), call.entry.get("squeezed", 0, {0, positive.high}), call.activation("relu6")});
}

Tensor listed_residual(Call& call) {
  return preactivated_block(call.scope(), call.x(), call.count("channels"), call.count("stride", 1), {});
}

Tensor listed_inception(Call& call) {
  const bool has_5x5 = call.entry.has("reduce5") || call.entry.has("conv5");
  return inception(call.scope(), call.x(),
                   {call.count("conv1"), call.count("reduce3"), call.count("conv3"),
                    has_5x5 ? call.count("reduce5") : 0, has_5x5 ? call.count("conv5") : 0, call.count("pool")});
}

Tensor listed_aspp(Call& call) {
  return aspp(call.scope(), call.x(), call.count("channels"), call.entry.get("dilations", Numbers{}, positive));
}

template <bool takes_maximum>
Tensor listed_pool(Call& call) {
  const Numbers size = call.per_axis("size", {2});
  const WindowOptions window = call.window(size, {0});
  return takes_maximum ? max_pool(call.x(), Call::axes(size), window)
                       : average_pool(call.x(), Call::axes(size), window);
}

Tensor listed_resize(Call& call) {
  if (call.inputs.size() != 2) call.entry.fail("from", "needs two layers: one to resize, and one whose size it takes");
  return resize_like(call.inputs[0], call.inputs[1], {.nearest = call.entry.get("nearest", false)});
}

Tensor listed_each_frame(Call& call) {
  if (call.x().rank() != 5) call.entry.fail("type", "each_frame needs a sequence of frames; set input.frames");
  return frames_as_batch(call.x());
}

Tensor listed_gru(Call& call) {
  const int64_t steps = call.x().dim(0) / any_batch;
  if (steps < 2) call.entry.fail("type", "a gru needs an each_frame layer before it");
  return gru_layer(call.scope(), call.x(), steps, call.count("units"));
}

template <class Operation>
Tensor listed_merge(Call& call) {
  const std::vector<Tensor>& parts = call.several();
  return call.activation("none")(std::accumulate(parts.begin() + 1, parts.end(), parts[0], Operation()));
}

}  // namespace

Tensor add_listed_layer(const Config& entry, const Layers& layers, const std::string& name,
                        const std::vector<Tensor>& inputs) {
  static const std::map<std::string, Tensor (*)(Call&)> types{
      {"activation", [](Call& call) { return call.activation("relu")(call.x()); }},
      {"add", listed_merge<std::plus<>>},
      {"aspp", listed_aspp},
      {"average_pool", listed_pool<false>},
      {"batch_norm", [](Call& call) { return call.activation("none")(call.layers.batch_norm(call.name, call.x())); }},
      {"concat", [](Call& call) { return concat(call.several()); }},
      {"conv", listed_conv},
      {"conv_block", listed_conv_block},
      {"dense", listed_dense},
      {"dropout", [](Call& call) { return dropout(call.x(), call.entry.get("rate", 0.5, {0, 0.99})); }},
      {"each_frame", listed_each_frame},
      {"global_average", [](Call& call) { return global_average(call.x()); }},
      {"gru", listed_gru},
      {"inception", listed_inception},
      {"inverted_residual", listed_inverted_residual},
      {"max_pool", listed_pool<true>},
      {"multiply", listed_merge<std::multiplies<>>},
      {"residual", listed_residual},
      {"resize", listed_resize},
      {"response_norm", [](Call& call) { return response_norm(call.x()); }},
      {"squeeze_excite", [](Call& call) { return squeeze_excite(call.scope(), call.x(), call.count("squeezed")); }},
  };
  entry.require<std::string>("type");
  Call call{entry, layers, name, inputs};
  return choose(entry, "type", types)(call);
}

}  // namespace tercel
