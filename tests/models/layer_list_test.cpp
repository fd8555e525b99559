#include "layers/aspp.h"
#include "layers/inception.h"
#include "layers/inverted_residual.h"
#include "layers/residual.h"
#include "models/heads.h"
#include "tests/models/shipped.h"

namespace tercel {
namespace {

const std::vector<Head> steering{{.name = "steering", .labels = {"steering"}}};
const Shape frame{any_batch, 32, 32, 3};

// Equal dumps are the same ops on the same variables, and a variable's first values follow from its name.
std::string dump(const std::function<std::vector<Tensor>(Layers, Tensor)>& network, const Shape& shape = frame) {
  Graph graph;
  for (const Tensor output : network(Layers(graph, 0), graph.input("image", shape)))
    graph.output(std::to_string(graph.outputs().size()), output);
  return graph.dump();
}

std::string dump_model(const std::string& model, const Shape& shape = frame,
                       const std::vector<Head>& heads = steering) {
  const Config options = Config::parse(R"({"model": )" + model + "}", "net.json").section("model");
  return dump([&](const Layers& layers, Tensor x) { return find_network(options)(options, layers, x, heads); }, shape);
}

std::string dump_list(const std::string& layers, const Shape& shape = frame,
                      const std::vector<Head>& heads = steering) {
  return dump_model(R"({"type": "layers", "layers": [)" + layers + "]}", shape, heads);
}

TEST(LayerList, EqualsTheShippedGru) {
  const Shape sequence{any_batch, 4, 20, 20, 1};
  EXPECT_EQ(dump_list(R"({"type": "each_frame"},
                         {"name": "features.conv1", "type": "conv", "channels": 16, "activation": "relu"},
                         {"name": "features.conv2", "type": "conv", "channels": 16},
                         {"type": "max_pool"}, {"type": "activation"},
                         {"name": "features.conv3", "type": "conv", "channels": 32, "activation": "relu"},
                         {"name": "features.conv4", "type": "conv", "channels": 32},
                         {"type": "max_pool"}, {"type": "activation"}, {"type": "average_pool", "size": 5},
                         {"name": "gru", "type": "gru", "units": 100})",
                      sequence),
            dump_model(R"({"type": "gru"})", sequence));
}

TEST(LayerList, BranchesSkipsAndBlocksEqualTheirCppTwin) {
  const std::vector<Head> heads{steering[0], {.name = "mask", .type = Head::Type::segmentation, .classes = {"a", "b"}}};
  const std::string listed = dump_model(R"({"type": "layers", "heads": {"mask": "joined"}, "layers": [
      {"name": "a", "type": "conv_block", "channels": 8, "size": 5, "stride": 2, "activation": "hard_swish"},
      {"name": "b", "type": "inverted_residual", "expanded": 24, "channels": 8, "dilation": 2, "squeezed": 4},
      {"name": "c", "type": "inception", "from": "a", "conv1": 1, "reduce3": 5, "conv3": 2, "reduce5": 6, "conv5": 3,
       "pool": 2},
      {"name": "sum", "type": "add", "from": ["b", "c"], "activation": "tanh"},
      {"name": "d", "type": "residual", "channels": 8, "stride": 2},
      {"name": "e", "type": "aspp", "channels": 8, "dilations": [2, 3]},
      {"name": "up", "type": "resize", "from": ["e", "sum"]},
      {"name": "product", "type": "multiply", "from": ["up", "sum"]},
      {"name": "joined", "type": "concat", "from": ["product", "a"]},
      {"name": "f", "type": "squeeze_excite", "squeezed": 3},
      {"name": "g", "type": "conv", "channels": 4, "size": [1, 3], "groups": 2, "dilation": 2, "bias": false},
      {"name": "h", "type": "batch_norm", "activation": "relu6"},
      {"type": "response_norm"}, {"type": "global_average"}, {"type": "dropout", "rate": 0.25},
      {"name": "i", "type": "dense", "units": 7, "activation": "sigmoid"}]})",
                                        frame, heads);
  const auto twin = [](Layers layers, Tensor images) {
    const Tensor a =
        conv_block(layers.scope("a"), images, {.channels = 8, .size = 5, .stride = 2, .activation = hard_swish});
    const Tensor b =
        inverted_residual(layers.scope("b"), a, {.expanded = 24, .channels = 8, .dilation = 2, .squeezed = 4});
    const Tensor both = tanh(b + inception(layers.scope("c"), a, {1, 5, 2, 6, 3, 2}));
    const Tensor e = aspp(layers.scope("e"), preactivated_block(layers.scope("d"), both, 8, 2, {}), 8, {2, 3});
    const Tensor joined = concat({resize_like(e, both) * both, a});
    Tensor x = squeeze_excite(layers.scope("f"), joined, 3);
    x = layers.conv(
        "g", x, {.channels = 4, .size = {1, 3}, .window = {.pad = {0, 2}, .dilation = 2, .groups = 2}, .bias = false});
    x = dropout(global_average(response_norm(relu6(layers.batch_norm("h", x)))), 0.25);
    return std::vector{layers.dense("head.steering", sigmoid(layers.dense("i", x, 7)), 1),
                       resize_like(layers.conv("head.mask", joined, {.channels = 2}), images)};
  };
  EXPECT_EQ(listed, dump(twin));
}

TEST(LayerList, ErrorsNameTheLayer) {
  const auto after_stem = [](const std::string& layers) {
    return [=] { dump_list(R"({"name": "stem", "type": "conv", "channels": 4}, )" + layers); };
  };
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "convolution"})"),
              RefusedWith("net.json: model.layers.1.type", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "dense"})"), RefusedWith("layers.1.units: missing", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "max_pool", "strid": 1})"), RefusedWith("'stride'", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "max_pool", "from": "stm"})"), RefusedWith("'stem'?", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "max_pool", "size": 40})"), RefusedWith("too small", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "add"})"), RefusedWith("layers.1.from", "two or more", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "add", "from": ["stem", "image"]})"),
              RefusedWith("[N, 32, 32, 4]", "[N, 32, 32, 3]", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "x", "type": "gru", "units": 4})"), RefusedWith("each_frame", "'x'"));
  EXPECT_THAT(after_stem(R"({"name": "stem", "type": "max_pool"})"), RefusedWith("layers.1.name", "earlier layer"));
  EXPECT_THAT(after_stem(R"({"type": "max_pool", "from": "image"})"), RefusedWith("nothing reads the layer 'stem'"));
}

TEST(LayerList, RefusesAHeadOnALayerThatCannotFeedIt) {
  EXPECT_THAT([] { dump_list(R"({"type": "each_frame"})", {any_batch, 2, 8, 8, 1}); },
              RefusedWith("model.heads.steering", "add a gru"));
  EXPECT_THAT(
      [] { dump_list(R"({"type": "dense", "units": 4})", frame, {{.name = "object", .type = Head::Type::pose}}); },
      RefusedWith("model.heads.object", "needs a map"));
}

}  // namespace
}  // namespace tercel
