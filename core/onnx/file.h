#pragma once

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "core/base/files.h"
#include "core/graph/array.h"

// An ONNX file as plain structs. Only the module that reads and writes them needs protobuf.

namespace tercel::onnx {

// ONNX's own numbers.
enum class Element : int32_t { f32 = 1, u8 = 2, i32 = 6, i64 = 7, boolean = 9, f64 = 11 };

// Real numbers are F32. Whole ones, which are mostly shapes and indices, are F64.
using Constant = std::shared_ptr<const Array>;
inline bool is_whole(const Array& array) { return array.type().dtype == DType::f64; }
Constant whole_numbers(const Shape& shape, const std::vector<int64_t>& values);

struct File;
// One side of an If, or the body of a Loop. It may read the values of the graph around it.
using Branch = std::shared_ptr<const File>;

// A single number is a list of one. The first kind is one that we do not read.
using Attribute =
    std::variant<std::monostate, std::vector<int64_t>, std::vector<double>, std::vector<std::string>, Constant, Branch>;

struct Operation {
  std::string type;  // with its domain, if that is not ONNX's own
  std::vector<std::string> inputs, outputs;
  std::map<std::string, Attribute> attributes;
  std::string name;
};

struct Port {
  std::string name;
  Element element = Element::f32;
  std::optional<Shape> shape;  // negative where a size is left open
};

struct File {
  int64_t opset = 0;
  std::vector<Port> inputs, outputs;
  std::map<std::string, Constant> constants;
  std::vector<Operation> operations;
  std::map<std::string, std::string> metadata;
};

// External data must lie in `folder`, or under it.
File decode(std::string_view bytes, const fs::path& folder);
File read(const fs::path& path);
std::string encode(const File& file);

// What libtercel_onnx.so offers.
struct Codec {
  File (*decode)(std::string_view bytes, const fs::path& folder);
  std::string (*encode)(const File& file);
};

}  // namespace tercel::onnx
