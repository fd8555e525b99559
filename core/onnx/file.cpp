#include "core/onnx/file.h"

#include "core/base/error.h"
#include "core/base/module.h"

namespace tercel::onnx {
namespace {

const Codec& codec() {
  static const Codec& loaded = load_module<Codec>("onnx", "libonnx-dev and libprotobuf-dev");
  return loaded;
}

}  // namespace

Constant whole_numbers(const Shape& shape, const std::vector<int64_t>& values) {
  auto array = std::make_shared<Array>(Type{shape, DType::f64});
  std::ranges::copy(values, array->as<double>().begin());
  return array;
}

File decode(std::string_view bytes, const fs::path& folder) { return codec().decode(bytes, folder); }

File read(const fs::path& path) {
  const std::string bytes = read_file(path);
  return at_place(path.string(), [&] { return decode(bytes, fs::absolute(path).parent_path()); });
}

std::string encode(const File& file) { return codec().encode(file); }

}  // namespace tercel::onnx
