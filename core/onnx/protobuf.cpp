// The module: between ONNX's protobuf messages and the structs of file.h.

#include <onnx/onnx_pb.h>

#include <charconv>
#include <climits>
#include <cstring>
#include <fstream>
#include <set>

#include "core/base/error.h"
#include "core/base/module.h"
#include "core/onnx/file.h"

namespace tercel::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

fs::path find_external(const std::string& location, const fs::path& folder) {
  std::error_code error;
  const fs::path root = fs::canonical(folder, error), named = (root / location).lexically_normal();
  const auto expect_inside = [&](const fs::path& path) {
    const fs::path within = path.lexically_relative(root);
    if (root.empty() || location.contains('\0') || within.empty() || *within.begin() == "..")
      throw InputError("its external data, '{}', lies outside the model's folder", location);
  };
  expect_inside(named);
  // Again with links followed, since an archive can hold those too.
  fs::path file = fs::canonical(named, error);
  if (error) throw InputError("its external data, {}: {}", named.string(), error.message());
  expect_inside(file);
  return file;
}

std::string read_external(const TensorProto& tensor, size_t bytes, const fs::path& folder) {
  std::map<std::string, std::string> keys{{"offset", "0"}};
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  const std::string& offset_text = keys["offset"];
  const fs::path file = find_external(keys["location"], folder);
  std::error_code error;
  const uintmax_t size = fs::file_size(file, error);
  if (error) throw InputError("its external data, {}: {}", file.string(), error.message());
  uint64_t offset = 0;
  const bool parsed =
      std::from_chars(offset_text.data(), offset_text.data() + offset_text.size(), offset).ec == std::errc();
  if (!parsed || offset > size || bytes > size - offset)
    throw InputError("its external data, {}, is too short", file.string());
  std::string data(bytes, '\0');
  if (!std::ifstream(file, std::ios::binary).seekg(static_cast<int64_t>(offset)).read(data.data(), std::ssize(data)))
    throw InputError("its external data, {}, cannot be read", file.string());
  return data;
}

template <class Stored, class Kept, class Listed>
Constant read_values(const TensorProto& tensor, const Listed& listed, const fs::path& folder) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  check_array_shape(shape);
  const int64_t count = element_count(shape);
  const bool external = tensor.data_location() == TensorProto::EXTERNAL;
  const std::string loaded = external ? read_external(tensor, count * sizeof(Stored), folder) : "";
  const std::string& raw = external ? loaded : tensor.raw_data();
  if (raw.empty() ? listed.size() != count : raw.size() != count * sizeof(Stored))
    throw InputError("its data does not fill {}", to_string(shape));

  auto array = std::make_shared<Array>(Type{shape, dtype_of<Kept>()});
  const std::span values = array->template as<Kept>();
  for (int64_t i = 0; i < count; ++i) {
    Stored value = raw.empty() ? static_cast<Stored>(listed[static_cast<int>(i)]) : Stored{};
    if (!raw.empty()) std::memcpy(&value, &raw[i * sizeof value], sizeof value);
    values[i] = static_cast<Kept>(value);
  }
  return array;
}

Constant read_tensor(const TensorProto& tensor, const fs::path& folder) {
  return at_place("the tensor '" + tensor.name() + "'", [&] {
    switch (tensor.data_type()) {
      case TensorProto::FLOAT: return read_values<float, float>(tensor, tensor.float_data(), folder);
      case TensorProto::DOUBLE: return read_values<double, float>(tensor, tensor.double_data(), folder);
      case TensorProto::INT64: return read_values<int64_t, double>(tensor, tensor.int64_data(), folder);
      case TensorProto::INT32: return read_values<int32_t, double>(tensor, tensor.int32_data(), folder);
      case TensorProto::BOOL: return read_values<uint8_t, double>(tensor, tensor.int32_data(), folder);
      default:
        throw InputError("its type, {}, is not supported; export the model in float32, with no quantisation",
                         ::onnx::TensorProto_DataType_Name(tensor.data_type()));
    }
  });
}

File read_graph(const ::onnx::GraphProto& graph, const fs::path& folder);

Attribute read_attribute(const AttributeProto& from, const fs::path& folder) {
  switch (from.type()) {
    case AttributeProto::INT: return std::vector<int64_t>{from.i()};
    case AttributeProto::INTS: return std::vector<int64_t>(from.ints().begin(), from.ints().end());
    case AttributeProto::FLOAT: return std::vector<double>{from.f()};
    case AttributeProto::FLOATS: return std::vector<double>(from.floats().begin(), from.floats().end());
    case AttributeProto::STRING: return std::vector<std::string>{from.s()};
    case AttributeProto::STRINGS: return std::vector<std::string>(from.strings().begin(), from.strings().end());
    case AttributeProto::TENSOR: return read_tensor(from.t(), folder);
    case AttributeProto::GRAPH: return std::make_shared<const File>(read_graph(from.g(), folder));
    default: return {};
  }
}

Port read_port(const ::onnx::ValueInfoProto& from) {
  const auto& type = from.type().tensor_type();
  Port port{from.name(), static_cast<Element>(type.elem_type())};
  if (!type.has_shape()) return port;
  port.shape.emplace();
  for (const auto& axis : type.shape().dim()) port.shape->push_back(axis.has_dim_value() ? axis.dim_value() : -1);
  return port;
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

File read_graph(const ::onnx::GraphProto& graph, const fs::path& folder) {
  File file;
  for (const TensorProto& tensor : graph.initializer()) file.constants[tensor.name()] = read_tensor(tensor, folder);
  for (const auto& input : graph.input()) {
    // Old files list their weights as inputs too.
    if (!file.constants.contains(input.name())) file.inputs.push_back(read_port(input));
  }
  for (const auto& output : graph.output()) file.outputs.push_back(read_port(output));
  for (const auto& node : graph.node()) {
    Operation operation{(is_standard(node.domain()) ? "" : node.domain() + ".") + node.op_type(),
                        {node.input().begin(), node.input().end()},
                        {node.output().begin(), node.output().end()},
                        {},
                        node.name()};
    for (const AttributeProto& attribute : node.attribute())
      operation.attributes[attribute.name()] =
          at_place(operation.type, [&] { return read_attribute(attribute, folder); });
    file.operations.push_back(std::move(operation));
  }
  return file;
}

File decode_file(std::string_view bytes, const fs::path& folder) {
  ::onnx::ModelProto model;
  if (bytes.size() > INT_MAX || !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      model.graph().output().empty())
    throw InputError("not an ONNX model, or a damaged one");
  File file = read_graph(model.graph(), folder);
  for (const auto& set : model.opset_import()) file.opset = is_standard(set.domain()) ? set.version() : file.opset;
  for (const auto& entry : model.metadata_props()) file.metadata[entry.key()] = entry.value();
  return file;
}

void write_port(const Port& port, ::onnx::ValueInfoProto& to) {
  to.set_name(port.name);
  auto& type = *to.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(port.element));
  auto& shape = *type.mutable_shape();
  for (const int64_t size : port.shape.value_or(Shape{}))
    size < 0 ? shape.add_dim()->set_dim_param("batch") : shape.add_dim()->set_dim_value(size);
}

void write_tensor(const Array& array, TensorProto& to) {
  for (const int64_t size : array.shape()) to.add_dims(size);
  to.set_data_type(is_whole(array) ? TensorProto::INT64 : TensorProto::FLOAT);
  if (!is_whole(array)) return to.set_raw_data(array.bytes().data(), array.bytes().size());
  for (const double value : array.as<double>()) to.add_int64_data(static_cast<int64_t>(value));
}

// Of the kinds that we write: whole numbers, one real number, or one string.
void write_attribute(const Attribute& value, AttributeProto& to) {
  static const std::set<std::string> lists{"axes", "dilations", "kernel_shape", "output_padding",
                                           "pads", "perm",      "strides"};
  if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    to.set_type(AttributeProto::FLOAT);
    to.set_f(static_cast<float>(reals->at(0)));
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    to.set_type(AttributeProto::STRING);
    to.set_s(texts->at(0));
  } else if (lists.contains(to.name())) {
    to.set_type(AttributeProto::INTS);
    for (const int64_t number : std::get<std::vector<int64_t>>(value)) to.add_ints(number);
  } else {
    to.set_type(AttributeProto::INT);
    to.set_i(std::get<std::vector<int64_t>>(value).at(0));
  }
}

std::string encode_file(const File& file) {
  ::onnx::ModelProto model;
  model.set_ir_version(8);
  model.set_producer_name("tercel");
  model.add_opset_import()->set_version(file.opset);
  for (const auto& [key, value] : file.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  auto& graph = *model.mutable_graph();
  graph.set_name("tercel");
  for (const Port& port : file.inputs) write_port(port, *graph.add_input());
  for (const Port& port : file.outputs) write_port(port, *graph.add_output());
  for (const auto& [name, constant] : file.constants) {
    TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name);
    write_tensor(*constant, tensor);
  }
  for (const Operation& operation : file.operations) {
    auto& node = *graph.add_node();
    node.set_op_type(operation.type);
    node.set_name(operation.outputs.at(0));
    for (const std::string& input : operation.inputs) node.add_input(input);
    for (const std::string& output : operation.outputs) node.add_output(output);
    for (const auto& [name, value] : operation.attributes) {
      AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(name);
      write_attribute(value, attribute);
    }
  }
  if (model.ByteSizeLong() > INT_MAX)
    throw InputError("the model is over 2 GB, which is the most that an ONNX file holds");
  return model.SerializeAsString();
}

}  // namespace

TERCEL_MODULE(Codec){decode_file, encode_file};

}  // namespace tercel::onnx
