#include "tools/cli/onnx_files.h"

#include "core/onnx/import.h"
#include "core/onnx/model.h"
#include "data/image/preprocess.h"
#include "tools/cli/console.h"

namespace tercel::cli {

std::optional<Model> guess_from_onnx(const ConfigArguments& source) {
  const onnx::File file = onnx::read(source.name);
  if (onnx::is_described(file)) return std::nullopt;
  const Config input = source.guessed_config().section("input");
  std::vector<int> size;
  if (input.has("size")) {
    const Preprocessing asked = Preprocessing::read(input);
    size = {asked.width, asked.height};
  }
  Model guessed = at_place(source.name, [&] { return onnx::guessed_model(file, size); });
  note("with no --config, the outputs' types are guesses, and the input is taken as " + guessed.preprocessing);
  return guessed;
}

TensorFile run_onnx(const std::string& path, const std::function<TensorFile()>& inputs, const Common& common) {
  const onnx::File file = onnx::read(path);
  at_place(path, [&] { onnx::expect_runnable(file); });
  const TensorFile given = inputs();
  const CompileOptions settings{.device = common.device(), .threads = common.threads};
  return {.tensors = at_place(path, [&] { return onnx::run(file, given.tensors, settings); })};
}

}  // namespace tercel::cli
