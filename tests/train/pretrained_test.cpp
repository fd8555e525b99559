// tests/parity/test_pretrained.py holds the outputs against torchvision's and timm's.

#include "train/pretrained.h"

#include "tests/models/shipped.h"

namespace tercel {
namespace {

using testing::HasSubstr;

class Pretrained : public testing::Test {
 protected:
  // MobileNetV3-Small as torchvision saves it.
  Pretrained() {
    for (const auto& [name, array] : source.graph.store()->arrays()) {
      const std::string theirs = name.starts_with("head.class") ? "classifier.3" + name.substr(10) : name;
      file.tensors[theirs] = array.shape().size() == 4 ? transposed(array.view(), {0, 3, 1, 2}) : array;
    }
    file.tensors["features.0.1.num_batches_tracked"] = Array(Type{{}, DType::i64});
  }

  Experiment starting(const std::string& name, Settings settings = {}) const {
    write_file(folder / "weights.safetensors", encode_safetensors(file));
    settings.push_back("train.init=" + (folder / "weights.safetensors").string());
    return shipped(name, settings);
  }

  static std::string_view bytes(const Model& model, const std::string& name) {
    return model.graph.store()->get(name).bytes();
  }

  const Model source = shipped("mobilenet-v3-small", {"train.seed=7", "task.heads.0.classes=10"}).build_model();
  TensorFile file;
  TempFolder folder;
  std::vector<std::string> notes;
};

TEST_F(Pretrained, AClassifierGivesASegmenterItsBackbone) {
  const Experiment experiment = starting("lraspp-small");
  const Model model = experiment.build_model();
  EXPECT_THAT(load_initial_weights(experiment.train, model)[0], HasSubstr("no match for classifier.cbr.0.weight"));
  EXPECT_EQ(bytes(model, "backbone.4.block.1.0.weight"), bytes(source, "features.4.block.1.0.weight"));
  EXPECT_THAT([&] { pretrained_model(experiment, notes); }, RefusedWith("no weights for classifier.cbr.0.weight"));
}

TEST_F(Pretrained, TheLastLayerIsKeptOnlyForAsManyClasses) {
  EXPECT_EQ(bytes(pretrained_model(starting("mobilenet-v3-small"), notes), "head.class.weight"),
            bytes(source, "head.class.weight"));
  const Experiment three = starting("mobilenet-v3-small", {"task.heads.0.classes=3"});
  EXPECT_THAT(load_initial_weights(three.train, three.build_model())[0],
              testing::EndsWith("no match for head.class.weight, head.class.bias"));
}

TEST_F(Pretrained, MissingAndMisshapenTensorsAreListedAndNothingIsLoaded) {
  file.tensors.erase("features.3.block.0.1.running_var");
  file.tensors.erase("classifier.0.bias");
  file.tensors["features.9.block.1.0.weight"] = Array(Type{{288, 1, 3, 3}});
  const Experiment experiment = starting("mobilenet-v3-small");
  const Model model = experiment.build_model();
  const std::string before = encode_model(model);
  EXPECT_THAT([&] { load_initial_weights(experiment.train, model); },
              RefusedWith("2 missing: features.3.block.0.1.running_var, classifier.0.bias",
                          "features.9.block.1.0.weight is F32[288, 1, 3, 3] and should be F32[288, 1, 5, 5]"));
  EXPECT_TRUE(encode_model(model) == before);
}

TEST_F(Pretrained, TheWeightsSettingsReplaceTheConfigs) {
  const auto mean = [](const Experiment& one) {
    return one.config.section("input").require<std::vector<double>>("mean");
  };
  EXPECT_EQ(mean(starting("lraspp-small", {"input.mean=0.5"}))[0], 0.485);
  EXPECT_EQ(mean(starting("lraspp-small", {"input.mean=0.5", "train.own_settings=true"}))[0], 0.5);
  EXPECT_THAT([&] { starting("lraspp-small", {"model.batch_norm_epsilon=0.1"}); },
              RefusedWith("model.batch_norm_epsilon", "0.001", "own_settings"));
}

TEST_F(Pretrained, OurOwnModelPassesOnItsEpsilon) {
  write_file(folder / "a.tercel",
             encode_model(shipped("mobilenet-v3-small", {"model.batch_norm_epsilon=1e-5"}).build_model()));
  const Experiment next = shipped("mobilenet-v3-small", {"train.init=" + (folder / "a.tercel").string()});
  EXPECT_EQ(next.config.section("model").require<double>("batch_norm_epsilon"), 1e-5);
}

TEST_F(Pretrained, OtherNetworksAreRefused) {
  EXPECT_THAT([&] { starting("dronet"); }, RefusedWith("model.type", "MobileNet"));
  file.tensors = {{"layer1.0.conv1.weight", Array()}};
  EXPECT_THAT([&] { starting("mobilenet-v2"); }, RefusedWith("weights.safetensors", "ONNX"));
}

}  // namespace
}  // namespace tercel
