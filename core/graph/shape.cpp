#include "core/graph/shape.h"

#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {
namespace {

struct DTypeInfo {
  std::string_view name;
  size_t bytes;
};
constexpr std::array<DTypeInfo, 8> dtypes{
    {{"F32", 4}, {"F64", 8}, {"U8", 1}, {"I32", 4}, {"I64", 8}, {"BOOL", 1}, {"I8", 1}, {"F16", 2}}};

}  // namespace

int64_t element_count(const Shape& shape, size_t first, size_t last) {
  int64_t count = 1;
  for (size_t axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

int64_t element_count(const Shape& shape) { return element_count(shape, 0, shape.size()); }

std::string to_string(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) {
    const bool batch = size < 0 && size >= -max_elements && sizes.empty();
    sizes.push_back(!batch ? std::to_string(size) : size == any_batch ? "N" : std::to_string(-size) + "N");
  }
  return "[" + join(sizes) + "]";
}

size_t byte_size(DType dtype) { return dtypes[static_cast<size_t>(dtype)].bytes; }

std::string_view to_string(DType dtype) { return dtypes[static_cast<size_t>(dtype)].name; }

DType parse_dtype(std::string_view name) {
  for (size_t i = 0; i < dtypes.size(); ++i) {
    if (dtypes[i].name == name) return static_cast<DType>(i);
  }
  throw InputError("the element type '{}' is not one of F32, F64, F16, U8, I8, I32, I64, BOOL", name);
}

std::string to_string(const Type& type) { return std::string(to_string(type.dtype)) + to_string(type.shape); }

void check_shape(const Shape& shape) {
  double count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 || (shape[axis] < 0 && axis > 0)) {
      throw InputError("the shape {} has an empty axis", to_string(shape));
    }
    count *= std::abs(static_cast<double>(shape[axis]));
  }
  if (count > max_elements) throw InputError("the shape {} has more than 2^31 elements", to_string(shape));
}

}  // namespace tercel
