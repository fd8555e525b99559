#include "data/dataset/summary.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::IsNan;

class Layouts : public testing::Test {
 protected:
  void put(const fs::path& name, std::string_view text = "") { put_file(folder / name, text); }
  void put_images(std::initializer_list<const char*> names) {
    for (const char* name : names) put(name);
  }
  Dataset read(const std::vector<LabelSpec>& labels, const fs::path& path = "") {
    return read_dataset({folder / path}, labels, 0);
  }
  auto reading(const std::vector<LabelSpec>& labels, const fs::path& path = "") {
    return [=, this] { read(labels, path); };
  }

  TempFolder folder;
};

TEST_F(Layouts, LabelsCsvHoldsEveryKindAndMissingCells) {
  put("labels.csv",
      "image,Steering,collision,class,notes\na.jpg,0.5,,10,x\nb.jpg,,Yes,9,\nunlabelled.jpg,,,,\nc.jpg,-1,0.0,,\n");
  const Dataset dataset = read({class_label, steering_label, collision_label, {"height"}});
  EXPECT_THAT(dataset.labels[0].classes, ElementsAre("9", "10"));
  ASSERT_EQ(dataset.train.size(), 3);
  EXPECT_EQ(dataset.train[0].image, folder / "a.jpg");
  EXPECT_THAT(dataset.train[0].labels, ElementsAre(1, 0.5, IsNan(), IsNan()));
  EXPECT_THAT(dataset.train[1].labels, ElementsAre(0, IsNan(), 1, IsNan()));

  const std::vector<LabelSummary> summary = summarise_labels(dataset);
  EXPECT_THAT(summary[0].class_counts, ElementsAre(1, 1));
  EXPECT_THAT((std::array{summary[1].min, summary[1].max, summary[1].mean}), ElementsAre(-1, 0.5, -0.25));
  EXPECT_EQ(summary[2].count, 2);
  EXPECT_EQ(summary[3].count, 0);
}

TEST_F(Layouts, RowsAreGroupedBySequenceAndSortedByTime) {
  put("labels.csv", "image,sequence,time,steering\na.jpg,x,10,2\nb.jpg,y,0,3\nc.jpg,X,9,1\n");
  const Dataset dataset = read({steering_label});
  EXPECT_THAT(values_of(dataset.train), ElementsAre(1, 2, 3));
  EXPECT_EQ(dataset.train[0].sequence, dataset.train[1].sequence);
  EXPECT_NE(dataset.train[1].sequence, dataset.train[2].sequence);
}

TEST_F(Layouts, BadCellsNameTheirPlace) {
  put("labels.csv", "image,collision,class,steering\na.jpg,1,free,1e39\nb.jpg,0.7,blockd,0\n");
  EXPECT_THAT(reading({collision_label}), RefusedWith("labels.csv:3: collision: expected 0 or 1, found '0.7'"));
  EXPECT_THAT(reading({{"class", LabelSpec::Kind::category, {"free", "blocked"}}}),
              RefusedWith("labels.csv:3", "did you mean 'blocked'"));
  EXPECT_THAT(reading({steering_label}), RefusedWith("labels.csv:2", "too large"));
  EXPECT_THAT(reading({{"yaw"}}), RefusedWith("no image has a value for yaw; it has collision, class, steering"));
  put("labels.csv", "image,steering\na.jpg,1\nTotal,1\n");
  EXPECT_THAT(reading({steering_label}), RefusedWith("labels.csv:3", "found 'Total'"));
  put("labels.csv", "image,class\na.jpg,free\nb.jpg,Free\n");
  EXPECT_THAT(reading({class_label}), RefusedWith("labels.csv:3", "letter case"));
  put("labels.csv", "file,steering\na.jpg,1\n");
  EXPECT_THAT(reading({steering_label}), RefusedWith("labels.csv:1", "'image' column"));
}

TEST_F(Layouts, PathsFromAnotherMachineAreFoundHere) {
  put_images({"a/1.jpg", "2.jpg"});
  for (const std::string root : {"", "/", "/home/kim/run 1/", "C:\\Users\\Zo\u00eb\\"}) {
    put("labels.csv", fmt::format("image,steering\n{0}a\\1.jpg,0\n{0}a/2.jpg,0\n", root));
    const Dataset dataset = read({steering_label});
    EXPECT_EQ(dataset.train[0].image, folder / "a/1.jpg") << root;
    EXPECT_EQ(dataset.train[1].image, folder / "a/2.jpg") << "a missing image must not be taken for its namesake";
  }
}

TEST_F(Layouts, UdacityLogsReadWithOrWithoutAHeader) {
  put("IMG/c.jpg");
  for (const char* text :
       {"center,left,right,steering,throttle,brake,speed\nIMG/c.jpg, IMG/l.jpg, IMG/r.jpg, -0.25, 1, 0, 30.5\n",
        "D:\\IMG\\c.jpg,D:\\IMG\\l.jpg,D:\\IMG\\r.jpg,-2.5E-01,1,0,30.5\r\n",
        "IMG/c.jpg, IMG/l.jpg, IMG/r.jpg, -0,25, 1, 0, 30,5\n"}) {
    put("driving_log.csv", text);
    for (const char* path : {"", "driving_log.csv"}) {
      const Sample sample = read({{"speed"}, steering_label, {"left"}}, path).train.at(0);
      EXPECT_EQ(sample.image, folder / "IMG/c.jpg");
      EXPECT_THAT(sample.labels, ElementsAre(30.5, -0.25, IsNan()));
    }
  }
  put("driving_log.csv",
      "c.jpg,l.jpg,r.jpg,0,0,0,0\nc.jpg,l.jpg,r.jpg,-0,25,1,0,30\nc.jpg, l.jpg, r.jpg, 0, 0, 0, 0\n");
  EXPECT_THAT(reading({steering_label}), RefusedWith("driving_log.csv:2", "expected 7 cells, found 8"));
}

TEST_F(Layouts, DronetRidesMixSteeringAndCollision) {
  put_images({"training/bike/frame_10.jpg", "training/bike/frame_9.jpg", "training/car/images/1.png",
              "training/extra/1.jpg", "validation/bike/1.jpg", "testing/bike/1.jpg"});
  put("training/bike/labels.txt", "0\n1\n");
  put("training/car/sync_steering.txt", "# angle,torque,speed,lat,long,alt\n-2.5e-01,0.3,23.0,37.5,-122.3,8.0\n");
  put("validation/bike/labels.txt", "1");
  put("testing/bike/labels.txt", "1");
  const Dataset dataset = read({steering_label, collision_label});
  EXPECT_THAT(values_of(dataset.train, 0), ElementsAre(IsNan(), IsNan(), -0.25));
  EXPECT_THAT(values_of(dataset.train, 1), ElementsAre(0, 1, IsNan()));
  EXPECT_EQ(dataset.train[1].image.filename(), "frame_10.jpg");
  EXPECT_EQ(dataset.validation.size(), 1);
  EXPECT_EQ(dataset.skipped.at(0).file, folder / "training/extra");
  EXPECT_EQ(read({collision_label}, "training/bike/labels.txt").train.size(), 2);

  put("training/bike/frame_11.jpg");
  EXPECT_THAT(reading({collision_label}), RefusedWith("labels.txt: has 2 labels", "3 frames"));
}

TEST_F(Layouts, AClassMissingFromValidationShiftsNoIds) {
  put_images(
      {"train/a/1.jpg", "train/b/1.jpg", "train/c/day 2/1.jpg", "val/a/1.jpg", "val/c/1.jpg", "val/.thumbnails/1.jpg"});
  const Dataset dataset = read({steering_label, class_label});
  EXPECT_THAT(dataset.labels[1].classes, ElementsAre("a", "b", "c"));
  EXPECT_THAT(values_of(dataset.train, 1), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_of(dataset.validation, 1), ElementsAre(0, 2));

  EXPECT_THAT(values_of(read({{"kind", LabelSpec::Kind::category, {"c", "b", "a"}}}, "val").train), ElementsAre(2, 0));
  EXPECT_THAT(reading({{"kind", LabelSpec::Kind::category, {"a", "b"}}}), RefusedWith("train/c: unknown class 'c'"));
  EXPECT_THAT(reading({steering_label}), RefusedWith("value for steering", "class folder 'a'"));
}

TEST_F(Layouts, RefusesWhatIsNoDataSet) {
  put("1.jpg");
  EXPECT_THAT(reading({class_label}), RefusedWith("no labelled images", "labels.csv"));
  EXPECT_THAT(reading({class_label}, "gone"), RefusedWith("gone: No such file"));
  fs::create_directory_symlink(folder.path(), folder / "loop");
  EXPECT_THAT(reading({class_label}), RefusedWith("link leading back"));
}

}  // namespace
}  // namespace tercel
