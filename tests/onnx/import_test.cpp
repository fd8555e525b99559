#include "core/onnx/import.h"

#include <onnx/onnx_pb.h>

#include "core/graph/autograd.h"
#include "core/ops/ops.h"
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

onnx::File with_ports(onnx::File file) {
  file.opset = 16;
  file.inputs = {{"x", onnx::Element::f32, Shape{1, 3, 8, 8}}};
  file.outputs = {{"y"}};
  return file;
}

// Runs two images at once through a file from x to y. Each must give wanted(pixel(channel, row, column)).
template <class Wanted>
void expect_for_each_sample(const onnx::File& file, const Wanted& wanted) {
  Program program = compile(imported(with_ports(file)), {.batch = 2});
  const onnx::Constant images = random_constant({2, 8, 8, 3}, 4);
  program.set("image", *images);
  program.run();
  std::vector<float> values;
  for (int sample = 0; sample < 2; ++sample) {
    const auto pixel = [&](int c, int y, int x) { return images->as()[((sample * 8 + y) * 8 + x) * 3 + c]; };
    values.append_range(wanted(pixel));
  }
  const std::span found = program.output("y").as();
  EXPECT_THAT(std::vector(found.begin(), found.end()), Pointwise(FloatNear(1e-6), values));
}

TEST(Import, GathersAndScattersOnAGrid) {
  // Rows 5 and 2 of channels 0 and 2, negated, take the place of the same rows of channel 1 and then of channel 0.
  const auto grid = [](int64_t first, int64_t second) {
    return onnx::whole_numbers({1, 2, 2, 3}, {0, first, 5, 0, first, 2, 0, second, 5, 0, second, -6});
  };
  const onnx::File file{.constants = {{"from", grid(0, 2)}, {"to", grid(1, 0)}},
                        .operations = {{"GatherND", {"x", "from"}, {"rows"}},
                                       {"Neg", {"rows"}, {"negated"}},
                                       {"ScatterND", {"x", "to", "negated"}, {"changed"}},
                                       {"Flatten", {"changed"}, {"y"}}}};
  expect_for_each_sample(file, [](const auto& pixel) {
    std::vector<float> values;
    for (int i = 0; i < 3 * 64; ++i) {
      const int c = i / 64, y = i / 8 % 8, x = i % 8;
      values.push_back(c < 2 && (y == 2 || y == 5) ? -pixel(2 - 2 * c, y, x) : pixel(c, y, x));
    }
    return values;
  });
}

TEST(Import, UnrollsALoopAndStacksItsSteps) {
  const auto body = std::make_shared<const onnx::File>(
      onnx::File{.inputs = {{"step"}, {"go"}, {"total"}},
                 .outputs = {{"go"}, {"next"}, {"next"}},
                 .operations = {{"Gather", {"means", "step"}, {"mean"}, {{"axis", Shape{1}}}},
                                {"Add", {"total", "mean"}, {"next"}}}});
  const onnx::File file{
      .constants = {{"steps", onnx::whole_numbers({}, {3})}, {"start", scalar(1)}},
      .operations = {{"ReduceMean", {"x"}, {"means"}, {{"axes", Shape{2, 3}}, {"keepdims", Shape{0}}}},
                     {"Loop", {"steps", "", "start"}, {"last", "y"}, {{"body", body}}}}};
  expect_for_each_sample(file, [](const auto& pixel) {
    std::vector<float> totals(3, 1);
    for (int i = 0; i < 3 * 64; ++i) {
      for (int step = i / 64; step < 3; ++step) totals[step] += pixel(i / 64, i / 8 % 8, i % 8) / 64;
    }
    return totals;
  });
}

TEST(Import, KeepsOneRowOfAConstantMadeForAFixedBatch) {
  onnx::File file{.opset = 13,
                  .inputs = {{"x", onnx::Element::f32, Shape{2, 3, 8, 8}}},
                  .outputs = {{"y"}},
                  .constants = {{"offset", std::make_shared<Array>(Array({2, 3, 1, 1}, {1, 2, 3, 1, 2, 3}))}},
                  .operations = {{"Add", {"x", "offset"}, {"y"}}}};
  EXPECT_EQ(imported(file).store()->get("offset").bytes(), Array({3}, {1, 2, 3}).bytes());
  file.constants["offset"] = random_constant({2, 3, 1, 1}, 1);
  EXPECT_THAT([&] { imported(file); }, RefusedWith("Add", "differs between the samples"));
}

TEST(Import, TheMaximumOfAWideWindowHasAGradient) {
  const std::vector<onnx::Operation> endings{{"MaxPool", {"wide"}, {"y"}, {{"kernel_shape", Shape{8, 40}}}},
                                             {"ReduceMax", {"row"}, {"y"}, {{"axes", Shape{2}}}}};
  for (const onnx::Operation& ending : endings) {
    const onnx::File file{
        .constants = {{"times", list({1, 1, 1, 5})}, {"flat", list({1, 3, -1})}},
        .operations = {{"Tile", {"x", "times"}, {"wide"}}, {"Reshape", {"wide", "flat"}, {"row"}}, ending}};
    expect_for_each_sample(file, [](const auto& pixel) {
      std::vector<float> largest(3, -1);
      for (int i = 0; i < 3 * 64; ++i) largest[i / 64] = std::max(largest[i / 64], pixel(i / 64, i / 8 % 8, i % 8));
      return largest;
    });
    const Graph graph = imported(with_ports(file));
    EXPECT_NO_THROW(grad(sum(graph.find_output("y")), graph.inputs()));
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
  EXPECT_THAT(with({"Pad", {"x", "pads"}, {"y"}, {{"mode", std::vector<std::string>{"odd"}}}}),
              RefusedWith("mode = odd"));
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
