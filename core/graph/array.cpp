#include "core/graph/array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "core/base/error.h"

namespace tercel {

void View::expect(DType dtype) const {
  if (dtype != type.dtype) throw InputError("{} was read as {}", to_string(type), to_string(dtype));
}

Memory::Memory(size_t bytes) {
  // Strided walks over a large arena miss the TLB on small pages.
  constexpr size_t huge_page = size_t{2} << 20;
  const bool huge = bytes >= huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? huge_page : alignment, bytes + slack) != 0) {
    throw Error("out of memory: {} MB were needed; try a smaller batch", bytes >> 20);
  }
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  data_ = static_cast<std::byte*>(std::memset(data, 0, bytes + slack));
}

Memory::~Memory() { std::free(data_); }

Array::Array(const Type& type) {
  check_shape(type.shape);
  if (element_count(type.shape) < 0) throw InputError("an array cannot have the shape {}", to_string(type.shape));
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
  const DType from = type().dtype;
  if (from == precision || (from != DType::f32 && from != DType::f64)) return *this;
  Array converted(Type{shape(), precision});
  if (from == DType::f32) {
    std::ranges::copy(as<float>(), converted.as<double>().begin());
  } else {
    std::ranges::copy(as<double>(), converted.as<float>().begin());
  }
  return converted;
}

}  // namespace tercel
