#pragma once

#include "core/base/files.h"
#include "core/graph/evaluate.h"

namespace tercel {

// The contents of a safetensors file (https://github.com/huggingface/safetensors).
struct TensorFile {
  std::map<std::string, std::string> metadata;
  Values tensors;
};

// The same contents always give the same bytes.
std::string encode_safetensors(const TensorFile& file);
TensorFile decode_safetensors(std::string_view bytes);

// With the path ahead of any cause.
TensorFile read_safetensors(const fs::path& path);

}  // namespace tercel
