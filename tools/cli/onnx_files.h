#pragma once

#include <optional>

#include "core/io/safetensors.h"
#include "tools/cli/inputs.h"

// What the verbs do with ONNX files that no config describes.

namespace tercel::cli {

// Nothing if the file describes itself.
std::optional<Model> guess_from_onnx(const ConfigArguments& source);
// With the file's own inputs and outputs, so it need not be a network of one image. `inputs` is called only if the
// network can be run.
TensorFile run_onnx(const std::string& path, const std::function<TensorFile()>& inputs, const Common& common);

}  // namespace tercel::cli
