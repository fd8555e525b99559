// ONNX files on the command line.

#include "core/io/safetensors.h"
#include "tests/onnx/files.h"
#include "tests/support/stripes.h"
#include "tests/tools/command_line.h"

namespace tercel {
namespace {

class OnnxCli : public CommandLine {
 protected:
  OnnxCli() {
    write_file(folder / "theirs.onnx", onnx::encode(small_classifier()));
    write_file(folder / "theirs.json", R"({"model": {"outputs": {"kind": "y"}}, "input": {"size": [8, 8]},
                                           "task": {"heads": {"name": "kind", "type": "classes", "classes": 5}}})");
  }
};

TEST_F(OnnxCli, AnUndescribedFileRunsOnTensorsAndIsTimed) {
  const onnx::Constant x = random_constant({1, 3, 8, 8}, 5);
  write_file(folder / "in.safetensors", encode_safetensors({{}, {{"x", *x}}}));
  json({"predict", "theirs.onnx", "in.safetensors", "--out", "out.safetensors"});
  const Array y = read_safetensors(folder / "out.safetensors").tensors.at("y");
  const auto pixel = [&](int c, int row, int column) { return x->as()[(c * 8 + row) * 8 + column]; };
  EXPECT_THAT(std::vector(y.as().begin(), y.as().end()),
              testing::Pointwise(testing::FloatNear(1e-5), small_classifier_logits(pixel)));

  EXPECT_EQ(json({"inspect", "theirs.onnx"})["params"], 4 * 27 + 4 + 5 * 64 + 5);
  EXPECT_EQ(json({"bench", "theirs.onnx", "--train", "--runs", "1", "--set", "train.batch=3"})["batch"], 3);
  expect_failure(run({"export", "theirs.onnx", "--out", "m.tercel"}), 2, {"theirs.onnx", "--config"});
  write_file(folder / "text.onnx", "version https://git-lfs.github.com/spec/v1\n");
  expect_failure(run({"inspect", "text.onnx"}), 2, {"text.onnx", "not an ONNX model"});
}

TEST_F(OnnxCli, ADescribedFileIsFineTunedAndExportedAgain) {
  write_stripes(folder / "data", 40);
  json({"export", "theirs.onnx", "--config", "theirs.json", "--out", "m.tercel"});
  const Json trained = json({"train", "fine-tune", "--init", "m.tercel", "--data", "data", "--out", "run", "--set",
                             "task.heads.0.labels=width", "--set", "data.balance=width"});
  const auto stem = [&](const char* file) { return read_safetensors(folder / file).tensors.at("stem.weight"); };
  EXPECT_NE(stem("run/checkpoints/last.tercel").bytes(), stem("m.tercel").bytes());
  json({"export", "run", "--out", "tuned.onnx"});
  EXPECT_EQ(json({"eval", "tuned.onnx", "--data", "data"})["metrics"]["accuracy"], trained["metrics"]["accuracy"]);
}

}  // namespace
}  // namespace tercel
