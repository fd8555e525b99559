#include "core/io/safetensors.h"
#include "tests/support/stripes.h"
#include "tests/tools/command_line.h"

namespace tercel {
namespace {

class SmallFiles : public CommandLine {
 protected:
  SmallFiles() {
    write_stripes(folder / "data", 100);
    write_file(folder / "stripes.json", stripes_config);
    json({"train", "stripes.json", "--out", "run", "--threads", "2", "--set", "train.epochs=12"});
  }

  int64_t bytes_of(const std::string& file, DType dtype) const {
    int64_t bytes = 0;
    for (const auto& [name, array] : read_safetensors(folder / file).tensors)
      bytes += array.type().dtype == dtype ? std::ssize(array.bytes()) : 0;
    return bytes;
  }
};

TEST_F(SmallFiles, Int8PrintsTheScoresThatEvaluationFinds) {
  const Json exported = json({"export", "run", "--int8", "--data", "data", "--out", "a.tercel", "--threads", "2"});
  EXPECT_EQ(exported["precision"], "int8");
  for (const auto& [model, when] : {std::pair("run", "before"), std::pair("a.tercel", "after")})
    EXPECT_EQ(exported["scores"]["steering"][when], json({"eval", model, "--data", "data"})["metrics"]["rmse"]);
  EXPECT_GT(bytes_of("a.tercel", DType::i8), bytes_of("a.tercel", DType::f32));

  json({"export", "run", "--int8", "--data", "data", "--out", "b.tercel", "--threads", "1"});
  EXPECT_TRUE(read_file(folder / "a.tercel") == read_file(folder / "b.tercel"));
  EXPECT_EQ(json({"bench", "a.tercel", "--runs", "2"})["precision"], "int8");
  EXPECT_EQ(json({"bench", "stripes.json", "--int8", "--runs", "2"})["precision"], "int8");
  EXPECT_EQ(json({"inspect", "a.tercel"})["layers"][0]["params"], json({"inspect", "run"})["layers"][0]["params"]);
  json({"predict", "a.tercel", "data/frame_0.jpg", "--features", "stem", "--out", "stem.png"});
  EXPECT_TRUE(fs::exists(folder / "stem.png"));
  expect_failure(run({"train", "stripes.json", "--init", "a.tercel"}), 2, {"a.tercel", "int8"});
  expect_failure(run({"export", "a.tercel", "--out", "a.onnx"}), 2, {"a.onnx", "float32"});
  expect_failure(run({"export", "run", "--int8", "--out", "c.tercel"}), 2, {"--data"});
}

// Black frames stir nothing, so the ranges that they give cannot hold a stripe.
TEST_F(SmallFiles, ALossPastTheLimitWritesNothing) {
  write_stripes(folder / "dark/val", 40);
  write_stripes(folder / "dark/train", 10);
  for (int i = 0; i < 10; ++i)
    write_file(folder / fmt::format("dark/train/frame_{}.jpg", i), encode_jpeg(Image(64, 48, 3)));
  const Words words{"export", "run", "--int8", "--data", "dark", "--out", "a.tercel"};
  const Outcome refused = run(words);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, testing::AllOf(testing::HasSubstr("not written"), testing::HasSubstr("in float32")));
  EXPECT_FALSE(fs::exists(folder / "a.tercel"));
}

TEST_F(SmallFiles, Fp16HalvesTheWeights) {
  const Json exported = json({"export", "run", "--fp16", "--data", "data", "--out", "a.tercel"});
  EXPECT_NEAR(exported["scores"]["steering"]["after"], exported["scores"]["steering"]["before"], 1e-3);
  EXPECT_GT(2 * bytes_of("a.tercel", DType::f16), 0.9 * bytes_of("run/model.tercel", DType::f32));
  EXPECT_EQ(exported["scores"]["steering"]["after"], json({"eval", "a.tercel", "--data", "data"})["metrics"]["rmse"]);
}

}  // namespace
}  // namespace tercel
