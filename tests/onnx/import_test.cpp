#include "core/onnx/import.h"

#include <onnx/onnx_pb.h>

#include "core/passes/rewrite.h"
#include "tests/onnx/files.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Graph imported(const onnx::File& file) {
  Graph graph;
  for (const auto& [name, output] : onnx::import_network(file, graph.input("image", {any_batch, 8, 8, 3})))
    graph.output(name, output);
  return clone(graph);
}

TEST(Import, FreesTheBatchSize) {
  Program program = compile(imported(small_classifier()), {.batch = 3});
  const onnx::Constant images = random_constant({3, 8, 8, 3}, 9);
  program.set("image", *images);
  program.run();
  for (int sample = 0; sample < 3; ++sample) {
    const auto pixel = [&](int c, int y, int x) { return images->as()[((sample * 8 + y) * 8 + x) * 3 + c]; };
    const std::span found = program.output("y").as().subspan(sample * 5, 5);
    EXPECT_THAT(std::vector(found.begin(), found.end()), Pointwise(FloatNear(1e-5), small_classifier_logits(pixel)));
  }
}

TEST(Import, LeavesNoPadOrTransposeAndKnowsHardSwish) {
  const Graph graph = imported(small_classifier());
  std::vector<std::string> ops;
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.inputs().empty()) ops.push_back(tensor.op().name);
  }
  EXPECT_THAT(ops, ElementsAre("conv", "add", "hard_swish", "reshape", "conv", "add"));
}

TEST(Import, TakesTheBranchThatAShapeChooses) {
  const auto branch = [](const char* op) {
    return std::make_shared<const onnx::File>(onnx::File{.outputs = {{op}}, .operations = {{op, {"x"}, {op}}}});
  };
  const onnx::File file{
      .opset = 13,
      .inputs = {{"x"}},
      .outputs = {{"y"}},
      .constants = {{"one", list({1})}},
      .operations = {{"Shape", {"x"}, {"size"}},
                     {"Equal", {"size", "one"}, {"single"}},
                     {"If", {"single"}, {"y"}, {{"then_branch", branch("Neg")}, {"else_branch", branch("Relu")}}}}};
  EXPECT_EQ(onnx::run(file, {{"x", Array({1}, {2})}}).at("y").as()[0], -2);
  EXPECT_EQ(onnx::run(file, {{"x", Array({2}, {2, 3})}}).at("y").as()[0], 2);
}

TEST(Import, SlicesInStepsFromEveryStart) {
  for (int start = 0; start < 5; ++start) {
    const onnx::File file{.opset = 13,
                          .inputs = {{"x"}},
                          .outputs = {{"y"}},
                          .constants = {{"from", list({start})}, {"to", list({99})}, {"step", list({3})}},
                          .operations = {{"Slice", {"x", "from", "to", "", "step"}, {"y"}}}};
    std::vector<float> wanted;
    for (int i = start; i < 11; i += 3) wanted.push_back(static_cast<float>(i));
    const Array found = onnx::run(file, {{"x", Array({11}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})}}).at("y");
    EXPECT_EQ(std::vector(found.as().begin(), found.as().end()), wanted);
  }
}

TEST(Import, RefusesByName) {
  const auto with = [](const onnx::Operation& last) {
    onnx::File file = small_classifier();
    file.operations.back() = last;
    return [file] { imported(file); };
  };
  EXPECT_THAT(with({"TopK", {"features"}, {"y"}}), RefusedWith("TopK"));
  EXPECT_THAT(with({"Relu", {"features"}, {"y"}, {{"slope", Shape{2}}}, "last"}), RefusedWith("Relu 'last'", "slope"));
  EXPECT_THAT(with({"Softmax", {"features"}, {"y"}, {{"axis", Shape{0}}}}), RefusedWith("Softmax", "batch"));
  EXPECT_THAT(with({"Relu", {"nowhere"}, {"y"}}), RefusedWith("'nowhere'"));
}

TEST(Import, RefusesAFileThatIsCutShort) {
  const std::string bytes = onnx::encode(small_classifier());
  for (size_t size = 0; size < bytes.size(); size += 37)
    EXPECT_THROW(imported(onnx::decode(bytes.substr(0, size), ".")), InputError) << size;
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() {
    const Array weights({6}, {9, 1, 2, 3, 4, 5});
    for (const char* name : {"outside.bin", "model/weights/inside.bin"}) write_file(folder / name, weights.bytes());
  }

  // The small classifier's last bias, kept in that file from its second number on.
  Array bias_from(const std::string& location, const std::string& offset = "4") const {
    ::onnx::ModelProto model;
    model.ParseFromString(onnx::encode(small_classifier()));
    for (::onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
      if (tensor.name() != "fc.bias") continue;
      tensor.clear_raw_data();
      tensor.set_data_location(::onnx::TensorProto::EXTERNAL);
      for (const auto& [key, value] : {std::pair{"location", location}, {"offset", offset}}) {
        auto& entry = *tensor.add_external_data();
        entry.set_key(key);
        entry.set_value(value);
      }
    }
    write_file(folder / "model/net.onnx", model.SerializeAsString());
    return *onnx::read(folder / "model/net.onnx").constants.at("fc.bias");
  }

  TempFolder folder;
};

TEST_F(ExternalData, IsReadFromTheModelsFolder) {
  EXPECT_EQ(bias_from("weights/inside.bin").bytes(), Array({5}, {1, 2, 3, 4, 5}).bytes());
  EXPECT_THAT([&] { bias_from("weights/inside.bin", "8"); }, RefusedWith("fc.bias", "too short"));
  EXPECT_THAT([&] { bias_from("absent.bin"); }, RefusedWith("absent.bin", "No such file"));
}

TEST_F(ExternalData, CannotLieOutsideIt) {
  fs::create_symlink(folder / "outside.bin", folder / "model/link.bin");
  fs::create_directory_symlink(folder.path(), folder / "model/up");
  for (const std::string& location :
       std::vector<std::string>{"../outside.bin", "weights/../../outside.bin", "link.bin", "up/outside.bin",
                                "absent/../link.bin", folder / "outside.bin"})
    EXPECT_THAT([&] { bias_from(location); }, RefusedWith("outside the model's folder")) << location;
}

}  // namespace
}  // namespace tercel
