#include "core/io/safetensors.h"
#include "tests/support/stripes.h"
#include "tests/tools/command_line.h"

namespace tercel {
namespace {

using testing::HasSubstr;

Words training(const std::string& run, const Words& more = {}) {
  Words words{"train", "stripes.json", "--out", run, "--threads", "2", "--device", "cpu"};
  words.append_range(more);
  return words;
}

class Cli : public CommandLine {
 protected:
  Cli() {
    write_stripes(folder / "data", 100);
    write_file(folder / "stripes.json", stripes_config);
  }
};

TEST_F(Cli, TheExportedFileAlonePredictsWhatEvaluationDid) {
  const Json trained = json(training("run"));
  EXPECT_GT(trained["samples_per_s"], 0);
  EXPECT_GT(trained["first_step_s"], 0);
  const Json evaluated = json({"eval", "run", "--data", "data", "--out", "eval.json", "--device", "cpu"});
  EXPECT_EQ(evaluated["split"], "val");
  EXPECT_EQ(evaluated["metrics"], trained["metrics"]);
  EXPECT_EQ(evaluated["baseline"], trained["baseline"]);

  json({"export", "run", "--out", "alone/m.tercel"});
  fs::remove_all(folder / "run");
  const Json expected = parse_json(read_file(folder / "eval.json"))["predictions"];
  ASSERT_EQ(expected.size(), 20);
  for (const Json& row : expected) {
    EXPECT_EQ(json({"predict", "alone/m.tercel", row["image"], "--threads", "1", "--device", "cpu"})["predictions"][0],
              row);
  }

  write_stripes(folder / "new", 30, 1);
  EXPECT_EQ(json({"eval", "alone/m.tercel", "--data", "new"})["samples"], 30);
  EXPECT_EQ(json({"eval", "alone/m.tercel", "--data", "new", "--data", "data", "--size", "46x30"})["samples"], 30 + 20);
  expect_failure(run({"eval", "alone/m.tercel", "--data", "new", "--size", "32x48"}), 2, {"--size 32x48", "map"});
}

TEST_F(Cli, ChecksInspectsAndBenches) {
  write_file(folder / "data/frame_3.jpg", "");
  const Json checked = json({"check", "stripes.json", "--data", "data"});
  EXPECT_EQ(checked["samples"], 99);
  EXPECT_THAT(checked["skipped"].at(0), HasSubstr("frame_3.jpg"));
  EXPECT_EQ(checked["labels"]["red"]["count"], 66);
  EXPECT_LT(checked["labels"]["steering"]["min"], -0.5);
  EXPECT_EQ(json({"inspect", "dronet"})["params"], 320930);
  for (const Words& words :
       {Words{"bench", "stripes.json", "--runs", "3", "--frame", "320x240"},
        Words{"bench", "stripes.json", "--runs", "3", "--frame", "33x7", "--frame-format", "yuv420"},
        Words{"bench", "stripes.json", "--runs", "3", "--train", "--profile"}}) {
    const Json timed = json(words);
    EXPECT_EQ(timed.contains("preprocess_ms"), words[4] == "--frame");
    for (const char* key : {"median_ms", "p99_ms", "samples_per_s", "batch", "params", "macs", "threads"})
      EXPECT_GT(timed[key], 0) << key;
  }
}

TEST_F(Cli, SimulatedDataFitsPmtdNet) {
  EXPECT_EQ(json({"sim", "corridor", "--out", "sim", "--frames", "90", "--seed", "3"})["size"], Json({240, 135}));
  const Json checked = json({"check", "pmtd", "--data", "sim"});
  for (const char* label : {"left", "centre", "right"}) EXPECT_EQ(checked["labels"][label]["count"], 90);
  expect_failure(run({"sim", "corridor", "--out", "data"}), 2, {"data: exists already"});
  expect_failure(run({"sim", "moon", "--out", "other"}), 2, {"'moon' is not a world"});
}

TEST_F(Cli, InRealTimeTheKeyboardLands) {
  write_file(folder / ".stdin", "xL");
  const Json flown = json({"fly", "corridor", "--drone", "sim", "--real-time", "--set", "policy.type=expert"});
  EXPECT_EQ(flown["episodes"][0]["outcome"], "landed early: pilot");
}

TEST_F(Cli, TheDemoLeavesAModelThatFliesAndItsReports) {
  const Json demo = json({"demo", "--out", "demo", "--frames", "120", "--seconds", "2", "--set", "train.epochs=1",
                          "--set", "model.width=0.125"});
  EXPECT_EQ(demo["episodes"].size(), 4);
  EXPECT_THAT(read_file(folder / "demo/flight/flight.gif"), testing::StartsWith("GIF89a"));
  EXPECT_THAT(read_file(folder / "demo/flight/report.html"), HasSubstr("data:image/png"));
  const Json flown = json({"fly", "corridor", "--model", "demo/model.tercel", "--drone", "sim", "--seconds", "2"});
  EXPECT_EQ(flown["episodes"][0], demo["episodes"][0]);
  expect_failure(run({"fly", "corridor", "--model", "demo/model.tercel"}), 2, {"--drone"});
  expect_failure(
      run({"fly", "corridor", "--model", "demo/model.tercel", "--drone", "sim", "--set", "policy.type=dronet"}), 2,
      {"steering"});
}

TEST_F(Cli, PredictsFoldersAndTensors) {
  json({"export", "stripes.json", "--out", "m.tercel"});
  write_file(folder / "data/frame_3.jpg", "");
  const Outcome listed = run({"predict", "m.tercel", "data"});
  EXPECT_THAT(listed.out,
              testing::StartsWith("image,steering,red,width,width.first,width.second\ndata/frame_0.jpg,0,0.5,"));
  EXPECT_EQ(std::ranges::count(listed.out, '\n'), 100);
  EXPECT_THAT(listed.errors, HasSubstr("frame_3.jpg"));
  expect_failure(run({"predict", "m.tercel", "data/frame_3.jpg"}), 2, {"frame_3.jpg", "empty"});

  write_file(folder / "in.safetensors", encode_safetensors({{}, {{"image", Array(Type{{5, 32, 48, 3}, DType::u8})}}}));
  json({"predict", "m.tercel", "in.safetensors", "--out", "out.safetensors"});
  EXPECT_EQ(read_safetensors(folder / "out.safetensors").tensors.at("width").shape(), (Shape{5, 2}));
  write_file(folder / "in.safetensors", encode_safetensors({{}, {{"image", Array(Type{{5, 3, 32, 48}})}}}));
  expect_failure(run({"predict", "m.tercel", "in.safetensors", "--out", "other.safetensors"}), 2,
                 {"in.safetensors", "U8[N, 32, 48, 3]", "F32[5, 3, 32, 48]"});
}

TEST_F(Cli, ARunKilledAtAnyMomentResumesToTheSameBytes) {
  const Words longer{"--set", "train.epochs=40", "--resume"};
  json(training("whole", longer));
  // An epoch takes a few milliseconds, and saving is most of them, so many of these land in a save.
  Random random(1);
  int killed = 0;
  for (int attempt = 0; attempt < 25; ++attempt) {
    const Process process(folder.path(), training("broken", longer));
    if (attempt > 0) process.wait_until_it_says(attempt % 3 ? "epoch " : "training in");
    usleep(random.integer(0, 8000));
    process.signal(SIGKILL);
    const Outcome outcome = process.wait();
    ASSERT_THAT(outcome.status, testing::AnyOf(0, -SIGKILL)) << outcome.errors;
    killed += outcome.status != 0;
  }
  EXPECT_GT(killed, 1);
  json({"train", "broken", "--resume", "--threads", "2", "--device", "cpu"});
  for (const std::string name : {"model.tercel", "checkpoints/last.tercel", "metrics.csv"})
    EXPECT_TRUE(same_file("whole/" + name, "broken/" + name)) << name;
}

TEST_F(Cli, CtrlCSavesFirst) {
  const Words endless{"--set", "train.epochs=100000", "--resume"};
  const auto interrupt = [&] {
    const Process process(folder.path(), training("run", endless));
    EXPECT_TRUE(process.wait_until_it_says("epoch "));
    process.signal(SIGINT);
    return process.wait();
  };
  const Outcome first = interrupt();
  expect_failure(first, -SIGINT, {"saved step", "--resume"});
  const int step = std::stoi(first.errors.substr(first.errors.find("saved step") + 10));
  EXPECT_THAT(interrupt().errors, HasSubstr(fmt::format("resuming at step {} ", step)));
}

TEST_F(Cli, AFullDiskLeavesTheLastCheckpoint) {
  json(training("run", {"--set", "train.epochs=1"}));
  const std::string before = read_file(folder / "run/checkpoints/last.tercel");
  expect_failure(Process(folder.path(), training("run", {"--resume"}), before.size() / 2).wait(), 1,
                 {"last.tercel: cannot write"});
  EXPECT_TRUE(read_file(folder / "run/checkpoints/last.tercel") == before);
  EXPECT_EQ(json(training("run", {"--resume"}))["epochs"], 4);
}

TEST_F(Cli, BadInputEndsInOneMessage) {
  expect_failure(run(training("run", {"--set", "train.epocs=1"})), 2, {"stripes.json: train.epocs", "'epochs'"});
  expect_failure(run(training("run", {"--set", "input.size=[3,3]"})), 2, {"input.size", "too small"});
  expect_failure(run(training("run", {"--data", "nowhere"})), 2, {"nowhere"});
  expect_failure(run(training("run", {"--init", "absent.tercel"})), 2, {"absent.tercel", "No such file"});
  expect_failure(run({"train", "stearing"}), 2, {"stearing", "steering"});
  expect_failure(run({"train"}), 2, {"CONFIG"});
  EXPECT_FALSE(fs::exists(folder / "run"));
  expect_failure(run(training("nan", {"--set", "train.optimiser=sgd", "--set", "train.learning_rate=1e6"})), 1,
                 {"epoch 1, step", "NaN"});
  EXPECT_EQ(run(training("nan")).status, 0);
  expect_failure(run({"trian"}), 2, {"did you mean 'train'"});

  json({"export", "stripes.json", "--out", "m.tercel"});
  expect_failure(run({"eval", "m.tercel", "--data", "data", "--size", "200x200"}), 2, {"--size 200x200"});
  std::string bytes = read_file(folder / "m.tercel");
  write_file(folder / "short.tercel", bytes.substr(0, bytes.size() - 1));
  expect_failure(run({"inspect", "short.tercel"}), 2, {"short.tercel", "truncated"});
  bytes.back() ^= 1;
  write_file(folder / "m.tercel", bytes);
  const Outcome damaged = run({"predict", "m.tercel", "data", "--json"});
  expect_failure(damaged, 2, {"m.tercel", "checksum"});
  EXPECT_THAT(parse_json(damaged.out)["error"], HasSubstr("checksum"));
}

TEST_F(Cli, NothingIsReplacedUnasked) {
  const Words brief{"train", "stripes.json", "--set", "train.epochs=1"};
  EXPECT_EQ(json(brief)["run"], "runs/stripes");
  EXPECT_EQ(json(brief)["run"], "runs/stripes-2");
  expect_failure(run(training("runs/stripes")), 2, {"runs/stripes", "--resume"});
  expect_failure(run(training("data", {"--resume"})), 2, {"data: holds other files"});
  expect_failure(run({"export", "runs/stripes", "--out", "runs/stripes-2/model.tercel"}), 2, {"exists already"});
  expect_failure(run({"predict", "runs/stripes", "data", "--out", "data/labels.csv"}), 2, {"exists already"});
}

TEST_F(Cli, ClassifyLearnsRealIndoorFramesAndNamesTheEmptyFiles) {
  const fs::path data = real_data("jetbot-indoor");
  if (!fs::exists(data)) GTEST_SKIP() << data << " is absent";
  const Json result = json({"train", "classify", "--data", data, "--set", "input.size=[64,64]"});
  EXPECT_EQ(result["skipped"].size(), 20);
  EXPECT_GT(result["metrics"]["accuracy"], result["baseline"]["accuracy"]);
}

}  // namespace
}  // namespace tercel
