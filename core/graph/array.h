#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/graph/shape.h"

namespace tercel {

// Memory of a known type that belongs to someone else.
struct View {
  Type type;
  void* data = nullptr;

  const Shape& shape() const { return type.shape; }
  int64_t size() const { return element_count(type.shape); }

  template <class T = float>
  std::span<T> as() const {
    expect(dtype_of<T>());
    return {static_cast<T*>(data), static_cast<size_t>(size())};
  }
  void expect(DType dtype) const;
};

// Zeroed memory that starts on a cache line.
class Memory {
 public:
  // Vector loads may run this far past the last element; what they find there never reaches a result.
  static constexpr size_t slack = 256;
  static constexpr size_t alignment = 64;

  Memory() = default;
  explicit Memory(size_t bytes);
  Memory(Memory&& other) noexcept { *this = std::move(other); }
  Memory& operator=(Memory&& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~Memory();

  std::byte* data() const { return data_; }

 private:
  void* block_ = nullptr;
  std::byte* data_ = nullptr;
};

// Values on the host. Copies are deep.
class Array {
 public:
  Array() : Array(Type{}) {}
  explicit Array(const Type& type);
  explicit Array(const View& view);
  Array(const Shape& shape, const std::vector<float>& values);
  Array(const Array& other) : Array(other.view_) {}
  Array(Array&&) = default;
  Array& operator=(const Array& other) { return *this = Array(other); }
  Array& operator=(Array&&) = default;

  static Array filled(const Shape& shape, float value);

  const Type& type() const { return view_.type; }
  const Shape& shape() const { return view_.shape(); }
  int64_t size() const { return view_.size(); }
  const View& view() const { return view_; }
  std::string_view bytes() const { return {static_cast<const char*>(view_.data), type().bytes()}; }

  template <class T = float>
  std::span<T> as() {
    return view_.as<T>();
  }
  template <class T = float>
  std::span<const T> as() const {
    return view_.as<const T>();
  }

  // Converts between f16, f32 and f64; integer arrays stay as they are.
  Array with_precision(DType precision) const;

 private:
  Memory memory_;
  View view_;
};

// As check_shape, but it may be empty, and has no batch axis.
void check_array_shape(Shape shape);

// Axis i of the result is axis order[i] of `source`.
Array transposed(const View& source, const std::vector<int64_t>& order);

}  // namespace tercel
