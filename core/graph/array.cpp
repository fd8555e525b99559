#include "core/graph/array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "core/base/error.h"

namespace tercel {

void View::expect(DType dtype) const {
  if (dtype != type.dtype) throw InputError("{} was read as {}", to_string(type), to_string(dtype));
}

Memory::Memory(size_t bytes) {
  // Strided walks over a large arena miss the TLB on small pages.
  constexpr size_t huge_page = size_t{2} << 20;
  const bool huge = bytes >= huge_page;
  // calloc leaves fresh pages untouched, so the threads that first use them fault them in side by side.
  const size_t boundary = huge ? huge_page : alignment;
  size_t space = bytes + slack + boundary;
  block_ = std::calloc(space, 1);
  if (!block_) throw Error("out of memory: {} MB were needed; try a smaller batch", bytes >> 20);
  void* data = block_;
  data_ = static_cast<std::byte*>(std::align(boundary, bytes + slack, data, space));
  if (huge) madvise(data_, bytes, MADV_HUGEPAGE);
}

Memory::~Memory() { std::free(block_); }

void check_array_shape(Shape shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    throw InputError("an array cannot have the shape {}", to_string(shape));
  std::ranges::replace(shape, 0, 1);
  check_shape(shape);
}

Array::Array(const Type& type) {
  check_array_shape(type.shape);
  memory_ = Memory(type.bytes());
  view_ = {type, memory_.data()};
}

Array::Array(const View& view) : Array(view.type) { std::memcpy(view_.data, view.data, view.type.bytes()); }

Array::Array(const Shape& shape, const std::vector<float>& values) : Array(Type{shape}) {
  if (std::ssize(values) != size()) throw InputError("{} values do not fill {}", values.size(), to_string(shape));
  std::ranges::copy(values, as().begin());
}

Array Array::filled(const Shape& shape, float value) {
  Array array(Type{shape});
  std::ranges::fill(array.as(), value);
  return array;
}

Array Array::with_precision(DType precision) const {
  const auto with_real = [](DType dtype, const auto& visit) {
    if (dtype == DType::f16) visit(_Float16{});
    if (dtype == DType::f32) visit(float{});
    if (dtype == DType::f64) visit(double{});
  };
  std::optional<Array> converted;
  with_real(type().dtype, [&]<class From>(From) {
    with_real(precision, [&]<class To>(To) {
      auto* to = static_cast<To*>(converted.emplace(Type{shape(), precision}).view_.data);
      std::ranges::transform(std::span(static_cast<const From*>(view_.data), size()), to,
                             [](From value) { return static_cast<To>(value); });
    });
  });
  if (!converted) return *this;
  return std::move(*converted);
}

Array transposed(const View& source, const std::vector<int64_t>& order) {
  Shape shape, strides;
  for (const int64_t axis : order) {
    shape.push_back(source.shape().at(axis));
    strides.push_back(element_count(source.shape(), axis + 1, order.size()));
  }
  Array result(Type{shape, source.type.dtype});
  const size_t width = byte_size(source.type.dtype);
  Shape place(shape.size());
  for (int64_t to = 0, from = 0, count = result.size(); to < count; ++to) {
    std::memcpy(static_cast<char*>(result.view().data) + to * width, static_cast<char*>(source.data) + from * width,
                width);
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      from += strides[axis];
      if (++place[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      place[axis] = 0;
    }
  }
  return result;
}

}  // namespace tercel
