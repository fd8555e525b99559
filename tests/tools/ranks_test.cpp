// Training under mpirun, with ranks on this machine that talk through shared memory.

#include <sstream>

#include "tests/support/stripes.h"
#include "tests/tools/command_line.h"

namespace tercel {
namespace {

class Ranks : public CommandLine {
 protected:
  void SetUp() override {
    if (!fs::exists(built / module) || !fs::exists(TERCEL_MPIEXEC)) GTEST_SKIP() << "built without MPI";
    // Copies, which another user can run too.
    for (const char* file : {"tercel", module}) fs::copy_file(built / file, folder / file);
    fs::permissions(folder.path(), fs::perms::all);
    write_stripes(folder / "data", 90);
    write_file(folder / "stripes.json", stripes_config);
  }

  // Each rank adds its process id to the file "ids".
  Process launch(int ranks, Words words) const {
    Words command{"env",
                  "HOME=" + folder.path().string(),
                  "TMPDIR=" + folder.path().string(),
                  "OMPI_MCA_pml=ob1",
                  "OMPI_MCA_btl=self,vader",
                  "OMPI_MCA_plm=isolated",
                  "OMPI_MCA_oob_tcp_if_include=lo",
                  "OMPI_MCA_rmaps_base_oversubscribe=1",
                  "OMPI_MCA_hwloc_base_binding_policy=none",
                  "OMPI_MCA_mpi_yield_when_idle=1",
                  TERCEL_MPIEXEC,
                  "-n",
                  std::to_string(ranks),
                  "sh",
                  "-c",
                  R"(echo $$ >> ids && exec ./tercel "$@")",
                  "sh"};
    // Open MPI is not meant to run as root, as tests in a container do.
    if (geteuid() == 0)
      command.insert(command.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
    words.insert(words.end(), {"--threads", "1"});
    return {folder.path(), words, RLIM_INFINITY, command};
  }

  std::vector<double> numbers_of(const std::string& run) const {
    std::string table = read_file(folder / run / "metrics.csv");
    std::ranges::replace(table, ',', ' ');
    std::istringstream rows(table.substr(table.find('\n')));
    return {std::istream_iterator<double>(rows), {}};
  }

  static constexpr const char* module = "libtercel_mpi.so";
  const fs::path built = fs::path(TERCEL_PROGRAM).parent_path();
};

TEST_F(Ranks, GiveTheLossesAndScoresOfOneProcessWithTheJointBatch) {
  fs::create_directory(folder / "data/masks");
  std::istringstream rows(read_file(folder / "data/labels.csv"));
  std::string labels, row;
  for (int i = -1; std::getline(rows, row); ++i) {
    labels += row + (i < 0 ? ",mask\n" : fmt::format(",masks/{}.png\n", i));
    if (i < 0) continue;
    Image mask(64, 48, 1);
    for (int y = 0; y < 48; ++y) std::fill_n(mask.at(0, y), 10 + i % 50, y < i % 40 ? 255 : 1 + y % 2);
    write_file(folder / fmt::format("data/masks/{}.png", i), encode_png(mask), Flush::no);
  }
  write_file(folder / "data/labels.csv", labels);
  write_file(folder / "plain.json", R"({
    "model": {"type": "layers", "layers": [{"type": "conv", "channels": 4, "stride": 2, "activation": "tanh"},
                                           {"type": "conv", "channels": 4, "stride": 2, "activation": "tanh"}]},
    "input": {"size": [24, 16]},
    "task": {"heads": [{"name": "steering", "type": "regression"}, {"name": "red", "type": "binary"},
                       {"name": "mask", "type": "segmentation"}]},
    "data": {"path": "data", "augment": {"mirror": true, "shift": 0.1}},
    "train": {"epochs": 4, "batch": 12, "learning_rate": 0.005}})");
  json({"train", "plain.json", "--out", "one", "--threads", "1"});
  ASSERT_GT(numbers_of("one").size(), 4 * 10);
  for (const int ranks : {2, 3}) {
    const std::string run = std::to_string(ranks);
    const Outcome outcome = launch(ranks, {"train", "plain.json", "--out", run, "--json", "--set",
                                           fmt::format("train.accumulate={}", ranks - 1)})
                                .wait();
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_EQ(parse_json(outcome.out)["epochs"], 4);
    EXPECT_THAT(numbers_of(run), testing::Pointwise(testing::DoubleNear(1e-4), numbers_of("one")));
  }
}

TEST_F(Ranks, AKilledRankEndsTheJobAndResumingGivesTheSameModel) {
  const auto training = [](const char* run) {
    return Words{"train", "stripes.json", "--out", run, "--resume", "--set", "train.epochs=40"};
  };
  const Process job = launch(2, training("broken"));
  ASSERT_TRUE(job.wait_until_it_says("epoch 2/"));
  const std::string ids = read_file(folder / "ids");
  kill(std::stoi(ids.substr(ids.find('\n'))), SIGKILL);
  EXPECT_NE(job.wait().status, 0);
  EXPECT_FALSE(fs::exists(folder / "broken/model.tercel"));

  const Outcome resumed = launch(2, training("broken")).wait();
  ASSERT_EQ(resumed.status, 0) << resumed.errors;
  EXPECT_THAT(resumed.errors, testing::HasSubstr("resuming at step"));
  ASSERT_EQ(launch(2, training("whole")).wait().status, 0);
  EXPECT_TRUE(same_file("whole/model.tercel", "broken/model.tercel"));
  EXPECT_TRUE(same_file("whole/metrics.csv", "broken/metrics.csv"));
}

TEST_F(Ranks, ABatchThatDoesNotDivideIsRefusedOnce) {
  const Outcome outcome = launch(3, {"train", "stripes.json", "--out", "run", "--json"}).wait();
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(parse_json(outcome.out)["error"].get<std::string>(), testing::HasSubstr("16 does not divide into 3"));
}

TEST_F(CommandLine, UnderALauncherTrainingNeedsTheMpiModule) {
  fs::copy_file(TERCEL_PROGRAM, folder / "tercel");
  write_file(folder / "libtercel_mpi.so", "");
  const Process rank(folder.path(), {"train", "a.json", "--out", "run"}, RLIM_INFINITY,
                     {"env", "OMPI_COMM_WORLD_SIZE=2", "./tercel"});
  expect_failure(rank.wait(), 2, {"mpi", "install libopenmpi-dev"});
  EXPECT_FALSE(fs::exists(folder / "run"));
}

}  // namespace
}  // namespace tercel
