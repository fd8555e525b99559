#pragma once

#include "core/io/model.h"
#include "core/onnx/file.h"

// Whole models as ONNX files. Those that we write keep the model's description in their metadata.

namespace tercel {

// An .onnx file that we wrote, or whatever load_model takes.
Model load_any_model(const fs::path& path);

namespace onnx {

inline bool is_onnx(const fs::path& path) { return path.extension() == ".onnx" && !fs::is_directory(path); }

File from_model(const Model& model);
// Whether it says how its input is made and what its outputs mean.
bool is_described(const File& file);
// Refuses a file that is not described.
Model to_model(const File& file);

// Any network of one image, good for timing and listing only: its scaling and the meaning of its outputs are made up.
// Without a `size`, which is [width, height], it has the file's own, or 224 where the file leaves that open.
Model guessed_model(const File& file, const std::vector<int>& size = {});

}  // namespace onnx
}  // namespace tercel
