// A network from a file, ONNX or our own, whose outputs are kept or replaced by new heads.

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/onnx/import.h"
#include "core/onnx/model.h"
#include "core/passes/passes.h"
#include "layers/conv_block.h"
#include "models/heads.h"

namespace tercel {
namespace {

// The file's network in a graph of its own, with its scaling or else that of `images`.
Graph read_source(const Config& options, Tensor images) {
  const fs::path path = options.require<std::string>("file");
  const bool bgr = options.get("bgr", false);
  const onnx::File file = onnx::is_onnx(path) ? onnx::read(path) : onnx::File();
  const bool takes_floats = onnx::is_onnx(path) && !at_place(path.string(), [&] { return onnx::takes_bytes(file); });
  if (bgr && (!takes_floats || images.dim(-1) != 3))
    options.fail("bgr", "is for ONNX files that take colour as floats");
  if (!onnx::is_onnx(path)) return without_auxiliary_outputs(load_model(path)).graph;
  return at_place(path.string(), [&] {
    if (onnx::is_described(file)) return onnx::to_model(file).graph;
    Graph graph;
    Tensor x = graph.input(image_input, images.shape(), DType::u8);
    if (takes_floats) x = make("from_pixels", {x}, images.attributes());
    if (bgr) x = concat({slice(x, -1, 2, 3), slice(x, -1, 1, 2), slice(x, -1, 0, 1)});
    for (const auto& [name, output] : onnx::import_network(file, x)) graph.output(name, output);
    return graph;
  });
}

// A file that has a scaling of its own keeps it, so the config must not ask for another.
void check_scaling(const Config& options, Tensor own, Tensor images) {
  const auto same = [&](const char* key, double plain) {
    const std::vector<double>& asked = images.attributes().reals(key);
    const auto near = [](double a, double b) { return std::abs(a - b) < 1e-6; };
    return std::ranges::equal(asked, own.attributes().reals(key), near) ||
           std::ranges::all_of(asked, [&](double value) { return near(value, plain); });
  };
  if (!same("scale", 1.0 / 255) || !same("offset", 0))
    options.fail("file", "it scales its pixels itself, and differently; leave out input.mean and input.std");
}

// Copies what the source's outputs need into the graph of `images`, and returns the copies of the outputs.
std::vector<Tensor> graft(const Config& options, const Graph& source, Tensor images) {
  // Only for its checks, which a size other than the file's own may fail.
  bind_shapes(source, 1, {{image_input, images.shape()}});
  Graph graph = images.graph();
  const std::vector<bool> needed = source.needed_by(source.results());
  std::vector<Tensor> copies(needed.size());
  const auto copies_of = [&](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) tensor = copies[tensor.id()];
    return tensors;
  };
  for (const Tensor old : source.tensors()) {
    if (!needed[old.id()]) continue;
    if (old.is("from_pixels")) check_scaling(options, old, images);
    if (old.is_variable()) graph.store()->set(old.name(), source.store()->get(old.name()));
    copies[old.id()] =
        old.is("input") ? images.input(0) : graph.add(old.op(), copies_of(old.inputs()), old.attributes());
  }
  return copies_of(source.results());
}

// What went into `op`, if that is the last thing that happened to these values; and otherwise nothing.
Tensor before(std::string_view op, Tensor y) {
  if (y.is(op)) return y.input(0);
  const bool only_moves = y.is("reshape") || y.is("transpose") || y.is("slice");
  const Tensor inner = only_moves ? before(op, y.input(0)) : Tensor();
  return inner ? make(y.op().name, {inner}, y.attributes()) : Tensor();
}

// Hands out the columns of the file's outputs to the heads that keep them, in turn.
class KeptOutputs {
 public:
  KeptOutputs(const Config& options, std::vector<NamedTensor> outputs)
      : section_(options.section("outputs")), outputs_(std::move(outputs)), skip_(options.get("skip", 0, {.low = 0})) {}

  bool has(const Head& head) const { return section_.has(head.name); }

  // The head's values, before any sigmoid or softmax.
  Tensor take(const Head& head) {
    const size_t index = position_of(head);
    const Tensor all = logits(head, outputs_[index].tensor);
    Use& use = uses_.try_emplace(index, Use{.taken = skip_, .columns = all.dim(-1)}).first->second;
    use.head = head.name;
    use.taken += head.width();
    return use.taken > all.dim(-1) ? all : slice(all, -1, use.taken - head.width(), use.taken);
  }

  // Columns that are left over would more likely be a miscount than a choice.
  void expect_all_taken() const {
    for (const auto& [index, use] : uses_) {
      if (use.taken == use.columns) continue;
      section_.fail(use.head, fmt::format("the output '{}' has {} values, and model.skip and the heads' labels or "
                                          "classes come to {}",
                                          outputs_[index].name, use.columns, use.taken));
    }
  }

 private:
  struct Use {
    std::string head;
    int64_t taken = 0, columns = 0;
  };

  size_t position_of(const Head& head) const {
    if (section_.json().at(head.name).is_number())
      return section_.require<int>(head.name, {0, static_cast<double>(outputs_.size()) - 1});
    std::vector<std::string> names(outputs_.size());
    std::ranges::transform(outputs_, names.begin(), &NamedTensor::name);
    return section_.choice(head.name, names);
  }

  Tensor logits(const Head& head, Tensor y) const {
    using enum Head::Type;
    if (const Tensor scores = head.type == segmentation ? scores_of_choice(y) : Tensor()) y = scores;
    if (!head.is_map()) y = onnx::values_of_each_sample(y);
    if (head.is_map() && y.rank() != 4) section_.fail(head.name, to_string(y.shape()) + " is no map");
    if (head.type == regression || head.type == pose) return y;
    const Tensor apart = before("sigmoid", y), together = before("softmax", y);
    if (head.type == binary && together && y.dim(-1) == 2) return two_way_logit(together);
    if (head.type == binary ? bool{together} : apart && y.dim(-1) > 1)
      section_.fail(head.name, fmt::format("it ends in a {}, which does not suit the type '{}'",
                                           apart ? "sigmoid" : "softmax", head.type_name()));
    y = apart ? apart : together ? together : y;
    // One logit stands for two classes.
    return head.has_classes() && y.dim(-1) == 1 ? pad(y, -1, 1, 0) : y;
  }

  static Tensor scores_of_choice(Tensor y) {
    if (y.is("reshape")) y = y.input(0);
    return y.is("arg_max") ? y.input(0) : Tensor();
  }

  Config section_;
  std::vector<NamedTensor> outputs_;
  int64_t skip_;
  std::map<size_t, Use> uses_;
};

// The operand that came through the most layers.
Tensor main_input(Tensor y) {
  Tensor latest;
  for (const Tensor x : y.inputs()) {
    if (x.size() < 0 && (!latest || x.id() > latest.id())) latest = x;
  }
  return latest;
}

bool has_weights(Tensor y) { return (y.is("conv") || y.is("conv_input_grad")) && y.input(1).is_variable(); }

// The input of the layer that new heads replace: the one that the config names, or the last with weights.
Tensor find_features(const Config& options, const Graph& source, Tensor output) {
  const auto wanted = options.get<std::string>("replace", "");
  if (wanted.empty()) {
    while (output && !has_weights(output)) output = main_input(output);
    if (!output) options.fail("file", "it has no layer with weights for a new head to replace");
    return output.input(0);
  }
  for (const Tensor layer : source.tensors()) {
    if (has_weights(layer) && (layer.input(1).name() + ".").starts_with(wanted + ".")) return layer.input(0);
  }
  options.fail("replace", "no convolution or dense layer is called '" + wanted + "'; tercel inspect lists them");
}

// From a classifier's features, back to where they still had rows and columns.
Tensor last_map(const Config& options, Tensor x) {
  while (x && !(x.rank() == 4 && x.dim(1) * x.dim(2) > 1)) x = main_input(x);
  if (!x) options.fail("file", "it has no map for a new head to read");
  return x;
}

Tensor new_head(const Config& options, const Layers& layers, const Head& head, Tensor features, Tensor images) {
  if (const std::string name = "head." + head.name + ".weight"; images.graph().store()->has(name))
    options.fail("file", "a part that is kept has the weights '" + name + "'; give the new head another name");
  if (head.type == Head::Type::segmentation) return mask_head(layers, head.name, features, images, head.width());
  if (head.type == Head::Type::pose) return pose_head(layers, head, features);
  // From zero, so that the first steps send no noise into the trained layers.
  return dense_heads(layers, global_average(features), {head}, Init::zeros)[0];
}

}  // namespace

std::vector<Tensor> imported(const Config& options, const Layers& layers, Tensor images,
                             const std::vector<Head>& heads) {
  Graph source = read_source(options, images);
  const std::vector<NamedTensor> outputs = source.take_outputs();
  KeptOutputs kept(options, outputs);
  const Tensor features = std::ranges::all_of(heads, [&](const Head& head) { return kept.has(head); })
                              ? Tensor()
                              : find_features(options, source, outputs.front().tensor);
  for (const Head& head : heads)
    source.output(head.name, kept.has(head) ? kept.take(head) : head.is_map() ? last_map(options, features) : features);
  kept.expect_all_taken();

  std::vector<Tensor> values = graft(options, source, images);
  for (size_t i = 0; i < heads.size(); ++i) {
    if (!kept.has(heads[i])) values[i] = new_head(options, layers, heads[i], values[i], images);
    const bool is_mask = heads[i].type == Head::Type::segmentation;
    if (is_mask && (values[i].dim(1) != images.dim(1) || values[i].dim(2) != images.dim(2)))
      values[i] = resize_like(values[i], images);
  }
  return values;
}

}  // namespace tercel
