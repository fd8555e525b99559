#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

// Channels come last. Until a graph is compiled its first axis may be -k, which stands for k times the batch size.
using Shape = std::vector<int64_t>;
constexpr int64_t any_batch = -1;

// Kernels index a tensor with 32-bit offsets.
constexpr int64_t max_elements = (int64_t{1} << 31) - 1;

// Negative when the shape depends on the batch size.
int64_t element_count(const Shape& shape);
// The product of the axes in [first, last).
int64_t element_count(const Shape& shape, size_t first, size_t last);
// "[N, 135, 240, 3]"
std::string to_string(const Shape& shape);

// Graphs compute in f32. Only the reference evaluator widens that to f64, and only files hold the last four.
enum class DType : uint8_t { f32, f64, u8, i32, i64, boolean, i8, f16 };

size_t byte_size(DType dtype);
// As safetensors spells it: "F32".
std::string_view to_string(DType dtype);
DType parse_dtype(std::string_view name);

template <class T>
constexpr DType dtype_of() {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, float>) return DType::f32;
  if constexpr (std::is_same_v<Plain, double>) return DType::f64;
  if constexpr (std::is_same_v<Plain, uint8_t>) return DType::u8;
  if constexpr (std::is_same_v<Plain, int8_t>) return DType::i8;
  if constexpr (std::is_same_v<Plain, int32_t>) return DType::i32;
  if constexpr (std::is_same_v<Plain, int64_t>) return DType::i64;
}

struct Type {
  Shape shape;
  DType dtype = DType::f32;

  size_t bytes() const { return element_count(shape) * byte_size(dtype); }
  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);
// Refuses empty axes, a batch axis that is not the first, and more than `max_elements`.
void check_shape(const Shape& shape);

}  // namespace tercel
