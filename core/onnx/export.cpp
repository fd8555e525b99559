#include "core/onnx/export.h"

#include <array>
#include <set>

#include "core/base/error.h"
#include "core/onnx/layout.h"
#include "core/ops/window.h"
#include "core/passes/rewrite.h"
#include "core/passes/uses.h"

namespace tercel::onnx {
namespace {

using Names = std::vector<std::string>;
using Settings = std::map<std::string, Attribute>;

Attribute text(const char* value) { return Names{value}; }

// Without the ops that only training needs, and with sizes that follow the input made fixed.
Graph for_inference(const Graph& graph) {
  return clone(rewrite(graph, [](Tensor old, Rewriter& now) {
    const bool stays = !old.op().lower || old.is("batch_norm") || old.is("average_pool");
    return stays ? Tensor() : old.op().lower(now.copy(old), Mode::inference);
  }));
}

// A value is "planar" where its channels come first, as ONNX's convolutions need. It stays so for as long as it can.
class Exporter {
 public:
  explicit Exporter(const Graph& graph) : uses_(graph) {
    file_.opset = 17;
    for (const NamedTensor& output : graph.outputs()) taken_.insert(output.name);
    for (const Tensor input : graph.inputs()) {
      file_.inputs.push_back(
          {input.name(), input.type().dtype == DType::u8 ? Element::u8 : Element::f32, input.shape()});
      written_[{input.id(), false}] = *taken_.insert(input.name()).first;
    }
    for (const Tensor tensor : graph.tensors()) {
      if (!tensor.inputs().empty() && !bias_of(tensor)) write(tensor);
    }
    for (const auto& [name, tensor] : graph.outputs()) {
      file_.operations.push_back({"Identity", {name_of(tensor, false)}, {name}});
      file_.outputs.push_back({name, Element::f32, tensor.shape()});
    }
  }

  File& file() { return file_; }

 private:
  std::string fresh(const std::string& stem) {
    std::string name = stem;
    for (size_t number = taken_.size(); !taken_.insert(name).second; ++number)
      name = fmt::format("{}_{}", stem, number);
    return name;
  }
  std::string add(const std::string& type, Names inputs, Settings settings = {}) {
    return file_.operations.emplace_back(Operation{type, std::move(inputs), {fresh(type)}, std::move(settings)})
        .outputs[0];
  }
  std::string keep(const std::string& stem, Constant value) {
    return file_.constants.emplace(fresh(stem), std::move(value)).first->first;
  }
  std::string list(const Shape& values) { return keep("list", whole_numbers({std::ssize(values)}, values)); }
  std::string reals(const Shape& shape, const std::vector<double>& values) {
    return keep("constant", std::make_shared<Array>(shape, std::vector<float>(values.begin(), values.end())));
  }
  std::string number(double value) { return reals({}, {value}); }

  bool is_planar(Tensor tensor) const { return written_.contains({tensor.id(), true}) && !tensor.inputs().empty(); }

  // As an operand of `rank` axes, if that is given.
  std::string name_of(Tensor tensor, bool planar, int rank = 0) {
    rank = std::max(rank, tensor.rank());
    planar = planar && rank > 2 && !(tensor.size() == 1 && tensor.rank() < rank);
    const bool widens = planar && tensor.rank() < rank;
    const std::pair key(tensor.id(), planar);
    if (!widens && written_.contains(key)) return written_[key];
    Shape shape = tensor.shape();
    if (widens) shape.insert(shape.begin(), rank - shape.size(), 1);
    std::string name;
    if (tensor.is("constant") || tensor.is_variable()) {
      const auto* numbers = tensor.is("constant") ? &tensor.attributes().reals("values") : nullptr;
      const Array own = numbers ? Array(shape, {numbers->begin(), numbers->end()}) : Array();
      const Array& value = numbers ? own : tensor.graph().store()->get(tensor.name());
      const Order order = planar ? channels_first(rank) : plain_order(tensor.rank());
      name = keep(numbers ? "constant" : tensor.name(),
                  std::make_shared<Array>(transposed({{shape}, value.view().data}, order)));
    } else {
      const std::string source =
          widens ? add("Reshape", {name_of(tensor, false), list(shape)}) : written_.at({tensor.id(), !planar});
      name = add("Transpose", {source}, {{"perm", planar ? channels_first(rank) : channels_last(rank)}});
    }
    return widens ? name : written_[key] = name;
  }

  // The sum that adds a convolution's bias, which ONNX has in the convolution itself.
  Tensor bias_of(Tensor conv) const {
    if (!conv.is("conv") || uses_.as_result(conv) > 0 || !uses_.used_once(conv)) return {};
    const Tensor sum = uses_.readers(conv)[0];
    return sum.is("add") && sum.input(1).is_variable() && sum.input(1).shape() == Shape{conv.dim(-1)} ? sum : Tensor();
  }

  void write(Tensor y) {
    const bool biased = y.is("add") && bias_of(y.input(0)).same_as(y);
    const bool windowed = biased || y.attributes().has("size") || y.is("batch_norm");
    const bool follows =
        y.op().formula || y.is("sum") || y.is("concat") || y.is("slice") || y.is("pad") || y.is("softmax");
    const auto leads = [&](Tensor x) { return x.rank() == y.rank() && is_planar(x); };
    const bool planar =
        y.rank() > 2 && (windowed || y.is("response_norm") || (follows && std::ranges::any_of(y.inputs(), leads)));
    const std::string name = biased           ? convolution(y.input(0), y.input(1))
                             : windowed       ? window(y)
                             : y.op().formula ? formula(y, planar)
                                              : other(y, planar);
    written_[{y.id(), planar}] = name;
  }

  static Settings sliding(Tensor y) {
    const Attributes& window = y.attributes();
    Settings settings{{"kernel_shape", window.integers("size")}, {"strides", window.integers("stride")}};
    Shape pads = window.integers("pad");
    pads.append_range(window.integers("pad_after"));
    // In numbers, since runtimes refuse automatic padding with dilation.
    const Window sizes = window_of(y);
    const std::array axes{sizes.depth, sizes.height, sizes.width};
    for (size_t i = 0, count = pads.size() / 2; i < count && window.integer("same"); ++i) {
      const WindowAxis& axis = axes[3 - count + i];
      pads[i] = axis.pad;
      pads[count + i] = std::max(axis.source(axis.out - 1, axis.size - 1) + 1 - axis.in, 0);
    }
    settings["pads"] = pads;
    return settings;
  }

  std::string convolution(Tensor y, Tensor bias) {
    Names inputs{name_of(y.input(0), true), name_of(y.input(1), true)};
    if (bias) inputs.push_back(name_of(bias, false));
    if (y.rank() == 2 && y.is("conv") && y.attributes().integer("groups") == 1)
      return add("Gemm", inputs, {{"transB", Shape{1}}});
    if (y.rank() == 2) throw InputError("this product of matrices has no ONNX form");
    Settings settings = sliding(y);
    settings["dilations"] = y.attributes().integers("dilation");
    settings["group"] = y.attributes().integers("groups");
    if (y.is("conv")) return add("Conv", inputs, settings);
    const auto& pads = std::get<Shape>(settings["pads"]);
    Shape extra;
    for (int axis = 0, count = y.rank() - 2; axis < count; ++axis) {
      const auto setting = [&](const char* key) { return y.attributes().integers(key)[axis]; };
      const int64_t reach = (setting("size") - 1) * setting("dilation") + 1;
      extra.push_back((y.dim(axis + 1) + pads[axis] + pads[count + axis] - reach) % setting("stride"));
    }
    settings["output_padding"] = extra;
    return add("ConvTranspose", inputs, settings);
  }

  std::string window(Tensor y) {
    if (y.is("conv") || y.is("conv_input_grad")) return convolution(y, {});
    Names inputs{name_of(y.input(0), true)};
    const Attributes& attributes = y.attributes();
    if (y.is("max_pool")) return add("MaxPool", inputs, sliding(y));
    if (y.is("average_pool")) {
      Settings settings = sliding(y);
      settings["count_include_pad"] = attributes.integers("counts_padding");
      return add("AveragePool", inputs, settings);
    }
    if (y.is("batch_norm")) {
      for (int i = 1; i < 5; ++i) inputs.push_back(name_of(y.input(i), false));
      return add(
          "BatchNormalization", inputs,
          {{"epsilon", attributes.reals("epsilon")}, {"momentum", std::vector{1 - attributes.real("momentum")}}});
    }
    if (!y.is("resize")) throw InputError("the op {} has no ONNX form", y.op().name);
    const int64_t grid = attributes.integer("grid");
    const std::string leading = add("Shape", inputs, {{"end", Shape{2}}});
    inputs.insert(inputs.end(),
                  {"", "", add("Concat", {leading, list(attributes.integers("size"))}, {{"axis", Shape{0}}})});
    return add(
        "Resize", inputs,
        {{"mode", text(attributes.integer("nearest") ? "nearest" : "linear")},
         {"coordinate_transformation_mode", text(std::array{"half_pixel", "align_corners", "asymmetric"}.at(grid))},
         {"nearest_mode",
          text(grid == static_cast<int>(ResizeOptions::Grid::origin) ? "floor" : "round_prefer_ceil")}});
  }

  std::string formula(Tensor y, bool planar) {
    static const std::map<std::string, std::string> alike{
        {"identity", "Identity"}, {"relu", "Relu"},    {"hard_swish", "HardSwish"},
        {"sigmoid", "Sigmoid"},   {"tanh", "Tanh"},    {"softplus", "Softplus"},
        {"exp", "Exp"},           {"log", "Log"},      {"sqrt", "Sqrt"},
        {"erf", "Erf"},           {"round", "Round"},  {"add", "Add"},
        {"subtract", "Sub"},      {"multiply", "Mul"}, {"divide", "Div"},
        {"power", "Pow"},         {"minimum", "Min"},  {"maximum", "Max"}};
    Names inputs;
    for (const Tensor x : y.inputs()) inputs.push_back(name_of(x, planar, y.rank()));
    if (const auto type = alike.find(y.op().name); type != alike.end()) return add(type->second, inputs);
    if (y.is("relu6")) return add("Clip", {inputs[0], number(0), number(6)});
    if (y.is("gate")) return add("Where", {add("Greater", {inputs[1], number(0)}), inputs[0], number(0)});
    if (y.is("less") || y.is("equal"))
      return add("Cast", {add(y.is("less") ? "Less" : "Equal", inputs)}, {{"to", Shape{1}}});
    if (!y.is("broadcast")) throw InputError("the op {} has no ONNX form", y.op().name);
    Shape sizes;
    for (const int64_t axis : planar ? channels_first(y.rank()) : plain_order(y.rank()))
      sizes.push_back(std::max<int64_t>(y.shape()[axis], 1));
    if (y.size() > 0 || y.input(0).size() < 0) return add("Expand", {inputs[0], list(sizes)});
    // The same for every sample, as a recurrent layer's first state is.
    const std::string batch = add("Shape", {file_.inputs.at(0).name}, {{"end", Shape{1}}});
    const Names parts{add("Mul", {batch, list({-y.shape()[0]})}), list({sizes.begin() + 1, sizes.end()})};
    return add("Expand", {inputs[0], add("Concat", parts, {{"axis", Shape{0}}})});
  }

  std::string sliced(const std::string& x, int64_t axis, int64_t begin, int64_t size) {
    return add("Slice", {x, list({begin}), list({begin + size}), list({axis})});
  }
  std::string padded(const std::string& x, int rank, int64_t axis, int64_t before, int64_t after) {
    Shape pads(size_t{2} * rank);
    pads[axis] = before;
    pads[rank + axis] = after;
    return add("Pad", {x, list(pads)});
  }

  std::string other(Tensor y, bool planar) {
    const Attributes& attributes = y.attributes();
    const Order places = planar ? channels_last(y.rank()) : plain_order(y.rank());
    Names inputs;
    for (const Tensor x : y.inputs()) inputs.push_back(name_of(x, planar));
    const std::string& x = inputs[0];
    if (y.is("reshape")) {
      Shape sizes = y.shape();
      if (y.size() < 0) sizes[0] = -1;
      return add("Reshape", {x, list(sizes)});
    }
    if (y.is("sum")) {
      Order axes = attributes.integers("axes");
      for (int64_t& axis : axes) axis = places[axis];
      return add("ReduceSum", {x, list(axes)});
    }
    const int64_t own_axis = attributes.has("axis") ? attributes.integer("axis") : y.rank() - 1,
                  axis = places.at(own_axis);
    if (y.is("transpose")) return add("Transpose", inputs, {{"perm", attributes.integers("order")}});
    if (y.is("softmax")) return add("Softmax", inputs, {{"axis", Shape{axis}}});
    if (y.is("arg_max")) return add("Cast", {add("ArgMax", inputs, {{"axis", Shape{axis}}})}, {{"to", Shape{1}}});
    if (y.is("concat")) return add("Concat", inputs, {{"axis", Shape{axis}}});
    if (y.is("slice")) return sliced(x, axis, attributes.integer("before"), y.shape()[own_axis]);
    if (y.is("pad")) return padded(x, y.rank(), axis, attributes.integer("before"), attributes.integer("after"));
    if (y.is("response_norm")) {
      const int64_t size = 2 * attributes.integer("radius") + 1;
      const auto real = [](double value) { return std::vector<double>{value}; };
      // Runtimes take only images.
      const std::string image = y.rank() == 4 ? x : add("Reshape", {x, list({0, 0, -1, 1})});
      const std::string result = add("LRN", {image},
                                     {{"size", Shape{size}},
                                      {"bias", real(attributes.real("bias"))},
                                      {"alpha", real(attributes.real("alpha") * static_cast<double>(size))},
                                      {"beta", real(attributes.real("beta"))}});
      return y.rank() == 4 ? result : add("Reshape", {result, add("Shape", {x})});
    }
    if (!y.is("from_pixels")) throw InputError("the op {} has no ONNX form", y.op().name);
    const auto factors = [&](const char* key) {
      return reals({std::ssize(attributes.reals(key))}, attributes.reals(key));
    };
    const std::string scaled = add("Mul", {add("Cast", inputs, {{"to", Shape{1}}}), factors("scale")});
    return add("Add", {scaled, factors("offset")});
  }

  Uses uses_;
  File file_;
  std::set<std::string> taken_;
  std::map<std::pair<int, bool>, std::string> written_;  // by tensor, and whether it is planar
};

}  // namespace

File export_graph(const Graph& graph) {
  const Graph simple = for_inference(graph);
  return std::move(Exporter(simple).file());
}

}  // namespace tercel::onnx
