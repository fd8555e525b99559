#include <sys/resource.h>

#include <csignal>

#include "core/base/config.h"
#include "core/base/random.h"
#include "core/base/threads.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

TEST(Config, ReadsValuesAndRecordsDefaults) {
  Config config = Config::parse("\xEF\xBB\xBF{ // a comment\r\n \"train\": {\"epochs\": 3.0, \"sizes\": 4}}", "a.json");
  config.set("train.name=fast run");
  const Config train = config.section("train");
  EXPECT_EQ(train.get("epochs", 1), 3);
  EXPECT_EQ(train.get("batch", 32), 32);
  EXPECT_EQ(train.require<std::string>("name"), "fast run");
  EXPECT_THAT(train.require<std::vector<int>>("sizes"), testing::ElementsAre(4));
  config.refuse_unknown_keys();
  EXPECT_THAT(config.text(), testing::HasSubstr("\"batch\": 32"));
}

TEST(Config, NamesThePlaceAndCause) {
  const Config config = Config::parse(R"({"train": {"epocs": 3, "batch": 0, "seed": 1.5, "rate": "x"}})", "a.json");
  const Config train = config.section("train");
  EXPECT_THAT([&] { train.get("batch", 1, {.low = 1}); }, RefusedWith("a.json: train.batch: must be at least 1"));
  EXPECT_THAT([&] { train.get("seed", 1); }, RefusedWith("train.seed", "whole number"));
  EXPECT_THAT([&] { train.get("rate", 1.0); }, RefusedWith("train.rate", "expected a number"));
  EXPECT_THAT([&] { train.require<int>("epochs"); }, RefusedWith("train.epocs", "did you mean 'epochs'"));
  EXPECT_THAT([&] { config.refuse_unknown_keys(); }, RefusedWith("train.epocs", "did you mean 'epochs'"));
}

TEST(Config, RefusesBrokenJson) {
  EXPECT_THAT([] { Config::parse("{\n\"a\": 1,\n}", "a.json"); }, RefusedWith("a.json", "line 3"));
  EXPECT_THAT([] { Config::parse(R"({"a": 1, "a": 2})", "a.json"); }, RefusedWith("\"a\" appears twice"));
  EXPECT_THAT([] { Config::parse(std::string(100000, '['), "a.json"); }, RefusedWith("nested"));
}

TEST(Config, PathsAreRelativeToTheFile) {
  const TempFolder folder;
  write_file(folder / "configs/a.json", R"({"path": "../frames"})");
  EXPECT_THAT(Config::load(folder / "configs/a.json").paths("path"), testing::ElementsAre(folder / "frames"));
}

TEST(Files, AFailedWriteLeavesTheOldFile) {
  const TempFolder folder;
  write_file(folder / "model", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(write_file(folder / "model", std::string(1000, 'x')), Error);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(read_file(folder / "model"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Random, HasTheRightMomentsAndIndependentForks) {
  Random random(1);
  double sum = 0;
  double squares = 0;
  constexpr int count = 20000;
  for (int i = 0; i < count; ++i) {
    const double value = random.normal();
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / count, 0, 0.03);
  EXPECT_NEAR(squares / count, 1, 0.04);
  EXPECT_EQ(random.fork(2).bits(), Random(1).fork(2).bits());
  EXPECT_NE(random.fork(2).bits(), random.fork(3).bits());
}

TEST(Threads, TheFirstFailureIsThrown) {
  const auto work = [](int64_t i) {
    if (i >= 7) throw InputError("item {}.", i);
  };
  EXPECT_THAT([&] { parallel_for(100, 2, work); }, RefusedWith("item 7."));
}

}  // namespace
}  // namespace tercel
