// Segmentation, pose and sequences, from files to files.

#include "core/io/safetensors.h"
#include "data/image/draw.h"
#include "tests/support/stripes.h"
#include "tests/tools/command_line.h"

namespace tercel {
namespace {

// A red or a blue square on noise, or in every fifth frame nothing. A red one is turned by a quarter.
void write_squares(const fs::path& folder, int frames) {
  Random random(1);
  std::string labels = "image,x1,y1,x2,y2,qw,qx,qy,qz,scale\n";
  for (int i = 0; i < frames; ++i) {
    Image image(64, 48, 3), mask(64, 48, 1);
    for (uint8_t& level : std::span(image.at(0, 0), image.pixels().size())) level = random.integer(0, 60);
    const int side = i % 5 == 0 ? 0 : static_cast<int>(random.integer(16, 24));
    const auto left = static_cast<int>(random.integer(1, 39)), top = static_cast<int>(random.integer(1, 23));
    const bool red = random.chance(0.5F);
    fill_box(image, left, top, left + side, top + side, red ? Rgb{255, 0, 0} : Rgb{0, 0, 255});
    for (int y = top; y < top + side; ++y) std::fill_n(mask.at(left, y), side, red ? 1 : 2);
    write_file(folder / fmt::format("images/{}.jpg", i), encode_jpeg(image), Flush::no);
    write_file(folder / fmt::format("masks/{}.png", i), encode_png(mask), Flush::no);
    labels += side == 0 ? fmt::format("images/{}.jpg,,,,,,,,,\n", i)
                        : fmt::format("images/{}.jpg,{},{},{},{},{},{}\n", i, left, top, left + side, top + side,
                                      red ? "0.7071,0,0,0.7071" : "1,0,0,0", side / 20.0);
  }
  write_file(folder / "labels.csv", labels);
  write_file(folder / "classes.txt", "ground\nred\nblue\n");
}

class Tasks : public CommandLine {
 protected:
  Json train(const std::string& head, int frames, int epochs) const {
    write_squares(folder / "data", frames);
    write_file(folder / "tiny.json", R"({
      "model": {"type": "layers", "layers": [
        {"name": "first", "type": "conv_block", "channels": 8, "stride": 2},
        {"name": "second", "type": "conv_block", "channels": 16, "stride": 2})" +
                                         std::string(head == "pose" ? R"(,
        {"type": "conv_block", "channels": 32, "stride": 2}, {"type": "conv_block", "channels": 32})"
                                                                    : "") +
                                         R"(]},
      "input": {"size": [32, 32]},
      "task": {"heads": {"name": "thing", "type": ")" +
                                         head + R"("}},
      "data": {"path": "data", "augment": {"shift": 0.1}},
      "train": {"batch": 16, "learning_rate": 0.01, "schedule": "cosine"}})");
    json({"check", "tiny.json"});
    const Json trained =
        json({"train", "tiny.json", "--out", "run", "--set", fmt::format("train.epochs={}", epochs), "--threads", "1"});
    json({"export", "run", "--out", "m.tercel"});
    json({"inspect", "m.tercel"});
    EXPECT_EQ(json({"eval", "m.tercel", "--data", "data", "--threads", "1"})["metrics"], trained["metrics"]);
    return trained["heads"]["thing"];
  }
};

TEST_F(Tasks, SegmentationIsLearntAndItsMasksAreReadBack) {
  const Json head = train("segmentation", 100, 30);
  EXPECT_GT(head["metrics"]["miou"], 0.8);
  EXPECT_LT(head["baseline"]["miou"], 0.34);
  EXPECT_GT(head["class_iou"]["red"], 0.7);
  EXPECT_GT(json({"eval", "m.tercel", "--data", "data", "--size", "64x48"})["metrics"]["miou"], 0.7);

  const Json rows = json({"predict", "m.tercel", "data/images", "--out", "out"})["predictions"];
  EXPECT_EQ(rows[0]["thing.ground"], 1);
  EXPECT_EQ(read_image(folder / "out/drawn/1.jpg").width(), 64);
  const Json again = json({"eval", "m.tercel", "--data", "out", "--split", "all"});
  EXPECT_EQ(again["samples"], 100);
  EXPECT_EQ(again["metrics"]["miou"], 1);
  expect_failure(run({"predict", "m.tercel", "data/images", "--out", "out"}), 2, {"out: exists already"});

  write_file(folder / "in.safetensors",
             encode_safetensors({.tensors = {{"image", Array(Type{{2, 32, 32, 3}, DType::u8})}}}));
  json({"predict", "m.tercel", "in.safetensors", "--out", "out.safetensors"});
  EXPECT_EQ(read_safetensors(folder / "out.safetensors").tensors.at("thing").shape(), (Shape{2, 32, 32, 3}));

  // Eight maps of 16x16, each enlarged six times, in three columns.
  json({"predict", "m.tercel", "data/images/1.jpg", "--features", "first.0", "--out", "maps.png"});
  EXPECT_EQ(read_image(folder / "maps.png").width(), 3 * 98 + 2);
  json({"predict", "m.tercel", "data/images/1.jpg", "--features", "first", "--out", "block.png"});
  EXPECT_TRUE(same_file("maps.png", "block.png"));
  expect_failure(run({"predict", "m.tercel", "data/images", "--features", "frist.0", "--out", "maps"}), 2,
                 {"did you mean 'first.0'", "second.0"});
}

TEST_F(Tasks, APoseIsLearntAndGivenInTheFramesPixels) {
  const Json metrics = train("pose", 400, 40)["metrics"];
  EXPECT_GT(metrics["iou"], 0.75);
  EXPECT_GT(metrics["recall"], 0.85);
  EXPECT_EQ(metrics["false_alarms"], 0);
  EXPECT_LT(metrics["angle_error"], 10);

  // What it says can be read as labels, and then it is right about all of them.
  json({"predict", "m.tercel", "data/images", "--out", "said.csv"});
  EXPECT_GT(json({"eval", "m.tercel", "--data", "said.csv"})["metrics"]["iou"], 0.99);
  json({"predict", "m.tercel", "data/images/1.jpg", "--out", "one.png"});
  EXPECT_NE(read_image(folder / "one.png"), read_image(folder / "data/images/1.jpg"));
}

TEST_F(Tasks, BoxesAloneTrainADetectorThatClaimsNoOrientation) {
  train("pose", 40, 1);
  std::string boxes = read_file(folder / "data/labels.csv");
  write_file(folder / "data/boxes.csv", boxes.replace(0, boxes.find('\n'), "image,x1,y1,x2,y2,a,b,c,d,e"));
  const Json metrics = json({"train", "tiny.json", "--data", "data/boxes.csv", "--out", "boxes", "--threads", "1",
                             "--set", "train.epochs=150"})["metrics"];
  EXPECT_GT(metrics["iou"], 0.5);
  EXPECT_FALSE(metrics.contains("angle_error") || metrics.contains("scale_error"));
  const Json rows = json({"predict", "boxes", "data/images"})["predictions"];
  int found = 0;
  for (const Json& row : rows) {
    found += row["x1"].is_number();
    EXPECT_TRUE(row["qw"].is_null() && row["scale"].is_null()) << row;
  }
  EXPECT_GT(found, rows.size() / 2);
  EXPECT_FALSE(json({"eval", "boxes", "--data", "data"})["metrics"].contains("angle_error"));
}

TEST_F(Tasks, ASequenceModelTakesEachFolderAsAFlight) {
  write_stripes(folder / "data/a", 10);
  write_stripes(folder / "data/b", 10, 1);
  const Words training{"train",     "gru",
                       "--data",    "data",
                       "--out",     "run",
                       "--threads", "1",
                       "--set",     "input.size=[40,40]",
                       "--set",     "train.epochs=1",
                       "--set",     "train.batch=4",
                       "--set",     "data.balance=null",
                       "--set",     R"(task.heads={"name": "steering", "type": "regression"})"};
  expect_failure(run(training), 2, {"features.*", "--from-scratch"});
  Words from_scratch = training;
  from_scratch.emplace_back("--from-scratch");
  json(from_scratch);
  json({"export", "run", "--out", "m.tercel"});
  json({"eval", "m.tercel", "--data", "data", "--split", "all", "--out", "windows.json"});
  const Json windows = parse_json(read_file(folder / "windows.json"))["predictions"];
  const Json streamed = json({"predict", "m.tercel", "data"})["predictions"];
  ASSERT_EQ(streamed.size(), 20);
  for (size_t i = 0; i < 20; ++i) EXPECT_NEAR(streamed[i]["steering"], windows[i]["steering"], 1e-5) << i;
}

}  // namespace

}  // namespace tercel
