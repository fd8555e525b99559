#include "core/io/safetensors.h"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/json.h"

namespace tercel {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr const char* metadata_key = "__metadata__";

Array decode_tensor(const Json& entry, std::string_view data) {
  const Type type{entry.at("shape").get<Shape>(), parse_dtype(entry.at("dtype").get<std::string>())};
  check_array_shape(type.shape);
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (begin > end || end - begin != type.bytes()) throw InputError("its offsets do not fit {}", to_string(type));
  if (end > data.size())
    throw InputError("the file is truncated: it needs {} bytes of data, and has {}", end, data.size());
  return Array(View{type, const_cast<char*>(data.data() + begin)});
}

}  // namespace

std::string encode_safetensors(const TensorFile& file) {
  Json header = Json::object();
  if (!file.metadata.empty()) header[metadata_key] = file.metadata;
  std::string data;
  for (const auto& [name, array] : file.tensors) {
    header[name] = {{"dtype", to_string(array.type().dtype)},
                    {"shape", array.shape()},
                    {"data_offsets", {data.size(), data.size() + array.bytes().size()}}};
    data += array.bytes();
  }
  std::string text = json_text(header);
  text.append(-text.size() % 8, ' ');
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data;
}

TensorFile decode_safetensors(std::string_view bytes) {
  uint64_t length = 0;
  if (bytes.size() <= sizeof length) throw InputError("the file is truncated: it has only {} bytes", bytes.size());
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (bytes.front() != '{') throw InputError("not a model or a safetensors file");
  if (length > bytes.size()) throw InputError("the file is truncated or damaged: its header runs past its end");

  const Json header = at_place("the header is damaged", [&] { return parse_json(bytes.substr(0, length)); });
  const std::string_view data = bytes.substr(length);
  TensorFile file;
  size_t used = 0;
  for (const auto& item : header.items()) {
    try {
      if (item.key() == metadata_key) {
        item.value().get_to(file.metadata);
        continue;
      }
      const Array& array = file.tensors[item.key()] =
          at_place(item.key(), [&] { return decode_tensor(item.value(), data); });
      used += array.bytes().size();
    } catch (const Json::exception&) {
      throw InputError("the header is damaged at '{}'", item.key());
    }
    if (used > data.size()) throw InputError("the header is damaged: tensors overlap");
  }
  if (used != data.size()) throw InputError("the file is damaged: {} bytes belong to no tensor", data.size() - used);
  return file;
}

TensorFile read_safetensors(const fs::path& path) {
  const std::string bytes = read_file(path);
  return at_place(path.string(), [&] { return decode_safetensors(bytes); });
}

}  // namespace tercel
