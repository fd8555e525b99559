#include "tests/models/shipped.h"

namespace tercel {
namespace {

std::string classes(int count) {
  std::string list;
  for (int i = 0; i < count; ++i) list += fmt::format(R"({}"c{}")", i ? "," : "", i);
  return "task.heads.0.classes=[" + list + "]";
}

// `millions` of multiply-adds, to within `rounding`; 0 where no figure is published.
void expect_counts(const std::string& name, const Settings& settings, int64_t parameters, double millions = 0,
                   double rounding = 0.05) {
  SCOPED_TRACE(name + " " + testing::PrintToString(settings));
  const Model model = shipped(name, settings).build_model();
  EXPECT_EQ(count_parameters(model.graph), parameters);
  if (millions > 0) {
    EXPECT_NEAR(count_multiply_adds(model.graph) / 1e6, millions, rounding);
  }
}

TEST(Networks, HaveThePapersCounts) {
  expect_counts("dronet", {}, 320'930, 41.1);
  expect_counts("pmtd", {}, 315'106, 46.4);
  expect_counts("tiny-dronet", {}, 2'784);
  expect_counts("mavnet", {}, 5'003'717, 301.9);
  expect_counts("mavnet", {"model.branches_5x5=true"}, 6'049'205);
  expect_counts("fcnn", {}, 1'940'603, 1.9);
  expect_counts("cnn", {}, 3'856'771, 117.2);
  expect_counts("gru", {}, 491'703 + 16'368);
  expect_counts("cnn3d", {}, 269'635, 249.1);
  expect_counts("pose", {}, 3'659'082, 369.9);
}

TEST(Networks, AlexNetsHaveThePapersCounts) {
  expect_counts("alexnet", {}, 26'832'258);
  expect_counts("alexnet-3fcs", {}, 73'002'374);
}

TEST(Networks, MobileNetsHaveTorchvisionsCounts) {
  expect_counts("mobilenet-v2", {classes(1000)}, 3'504'872);
  expect_counts("mobilenet-v3-large", {classes(1000)}, 5'483'032);
  expect_counts("mobilenet-v3-small", {classes(1000)}, 2'542'856);
}

TEST(Networks, SegmentersHaveThePublishedCounts) {
  // Ours classifies LR-ASPP's coarse map before enlarging it.
  const auto saved = [](int fine, int coarse) { return (fine * fine - coarse * coarse) * 128 * 21 / 1e6; };
  const std::string voc = classes(21), large = "input.size=[513,513]";
  expect_counts("lraspp-large", {voc}, 3'221'538, 624 - saved(36, 18), 0.5);
  expect_counts("lraspp-large", {voc, large}, 3'221'538, 2'081 - saved(65, 33), 0.5);
  expect_counts("lraspp-small", {voc}, 1'077'954, 201 - saved(36, 18), 0.5);
  expect_counts("lraspp-small", {voc, large}, 1'077'954, 671 - saved(65, 33), 0.5);
  expect_counts("deeplab-v3-large", {voc}, 11'025'477, 10'431, 0.5);
  expect_counts("deeplab-v3-large", {voc, "model.auxiliary=true"}, 11'029'328);
  expect_counts("deeplab-v2", {voc}, 2'113'557, 8'826, 0.5);
  expect_counts("deeplab-v2", {voc, "model.output_stride=16"}, 2'113'557, 2'741, 0.5);
}

TEST(Networks, HalfWidthDeepLabHasTheSizeOfItsAuthorsFile) {
  const Graph graph = shipped("deeplab-v2", {classes(21), "model.width=0.5"}).build_model().graph;
  // That file has batch normalisation folded, which leaves one bias for a gain and a shift.
  int64_t gains = 0;
  for (const Tensor tensor : graph.tensors()) gains += tensor.is("batch_norm") ? tensor.dim(-1) : 0;
  EXPECT_EQ(count_parameters(graph) - gains, 688'357);
}

TEST(Networks, TheGruTakesAllItsConvolutionsFromThePretrainedCnn) {
  const Model gru = shipped("gru").build_model();
  EXPECT_THAT(copy_weights(shipped("gru-features").build_model(), gru),
              testing::UnorderedElementsAre("gru.input.weight", "gru.input.bias", "gru.state.weight", "gru.state.bias",
                                            "head.command.weight", "head.command.bias"));
}

TEST(Networks, SegmentersCompileForAnotherSize) {
  for (const char* name : {"lraspp-small", "deeplab-v2"}) {
    const Model model = shipped(name, {classes(3)}).build_model();
    Program program = compile(model.graph, {.shapes = {{image_input, {any_batch, 50, 70, 3}}}, .threads = 1});
    program.run();
    EXPECT_EQ(program.output("mask").shape(), (Shape{1, 50, 70, 3})) << name;
  }
}

TEST(Networks, RefuseWhatDoesNotFit) {
  EXPECT_THAT([] { shipped("pmtd", {"input.size=[4,4]"}); }, RefusedWith("pmtd.json: input.size", "too small"));
  EXPECT_THAT([] { shipped("pmtd", {R"(task.heads.0.labels=["a","b"])"}); }, RefusedWith("model.type", "three labels"));
  EXPECT_THAT([] { shipped("pmtd", {"model.type=resnet9"}); }, RefusedWith("model.type", "resnet8"));
  EXPECT_THAT([] { shipped("pmtd", {"model.widht=2"}); }, RefusedWith("model.widht", "'width'"));
  EXPECT_THAT([] { shipped("pmtd", {"trian.epochs=2"}); }, RefusedWith("trian", "'train'"));
  EXPECT_THAT([] { shipped("pmtd", {"input.mean=[0.1,0.2]"}); }, RefusedWith("input.mean", "each channel"));
  EXPECT_THAT([] { shipped("gru", {"input.frames=null"}); }, RefusedWith("model.type", "set input.frames"));
  EXPECT_THAT([] { shipped("cnn", {"input.frames=4"}); }, RefusedWith("model.type", "one frame at a time"));
  EXPECT_THAT([] { shipped("pose", {"model.type=cnn"}); }, RefusedWith("model.type", "'object', of type pose"));
  EXPECT_THAT([] { shipped("cnn", {"model.type=lraspp-small"}); }, RefusedWith("model.type", "'command'"));
  EXPECT_THAT([] { shipped("deeplab-v2", {"model.output_stride=4"}); }, RefusedWith("model.output_stride", "8, 16"));
  EXPECT_THAT([] { shipped("alexnet-3fcs", {"input.size=[100,100]"}); }, RefusedWith("model.type", "three columns"));
}

}  // namespace
}  // namespace tercel
