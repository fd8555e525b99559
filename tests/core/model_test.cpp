#include "core/io/model.h"

#include "core/base/random.h"
#include "core/ops/ops.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

Model small_model() {
  Model model{.preprocessing = R"({"size":[2,2]})",
              .heads = {{"turn", Head::Type::classes, {"turn"}, {"left", "<right>"}}},
              .trained_on = {"ab"},
              .validation_fraction = 0.25};
  Graph& graph = model.graph;
  const Tensor x = from_pixels(graph.input(image_input, {any_batch, 2, 2, 1}, DType::u8), {1 / 255.0}, {0});
  graph.output("turn",
               softmax(conv(dropout(flatten(x), 0.5), graph.parameter("w", Array({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8})))));
  return model;
}

TEST(ModelFile, KeepsEverything) {
  const Model model = small_model();
  const std::string bytes = encode_model(model, {{{"history", "text"}}, {{"optimiser.w", Array({1}, {9})}}});
  TensorFile extra;
  const Model loaded = decode_model(bytes, &extra);
  EXPECT_EQ(loaded.graph.dump(), model.graph.dump());
  EXPECT_EQ(loaded.graph.store()->get("w").as()[7], 8);
  EXPECT_EQ(loaded.heads.at(0).classes, model.heads[0].classes);
  EXPECT_EQ(extra.metadata.at("history"), "text");
  EXPECT_EQ(extra.tensors.size(), 1);
  EXPECT_EQ(encode_model(loaded), encode_model(model));
}

TEST(ModelFile, EveryTruncationIsRefused) {
  const std::string bytes = encode_model(small_model());
  for (size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_THAT([&] { decode_model(bytes.substr(0, size)); }, RefusedWith("truncated")) << size;
  }
}

TEST(ModelFile, AChangedByteIsRefusedOrChangesNothing) {
  const std::string bytes = encode_model(small_model());
  Random random(1);
  size_t refused = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << random.integer(0, 7)));
    try {
      ASSERT_EQ(encode_model(decode_model(damaged)), bytes) << i;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() - 8);
}

TEST(ModelFile, SaysWhatElseAFileIs) {
  TensorFile file = decode_safetensors(encode_model(small_model()));
  file.metadata["version"] = "99";
  EXPECT_THAT([&] { decode_model(encode_safetensors(file)); }, RefusedWith("version is '99'"));
  file.metadata.clear();
  EXPECT_THAT([&] { decode_model(encode_safetensors(file)); }, RefusedWith("not a Tercel model"));
  const TempFolder folder;
  write_file(folder / "notes.txt", "these are not weights");
  EXPECT_THAT([&] { load_model(folder / "notes.txt"); }, RefusedWith("notes.txt: not a model"));
  EXPECT_THAT([&] { load_model(folder.path()); }, RefusedWith("no model.tercel here"));
}

}  // namespace
}  // namespace tercel
