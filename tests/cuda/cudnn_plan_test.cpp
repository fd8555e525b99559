// cuDNN can plan for a GPU that is only described, so all of our calls to it but the last run on any machine.

#include <nlohmann/json.hpp>

#include "core/cuda/gpu/libraries.h"
#include "tests/cuda/bystander.h"
#include "tests/cuda/networks.h"
#include "tests/support/support.h"

namespace tercel::cuda {
namespace {

// In the form in which cuDNN 9.19 stores a device's properties.
std::string describe_gpu(const char* particulars) {
  Json gpu = Json::parse(R"({"driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0, "warpSize": 32,
      "supportCoopLaunch": 1, "maxSharedMemoryPerBlock": 49152, "maxRegistersPerSM": 65536, "regsPerBlock": 65536,
      "maxThreadsPerBlock": 1024, "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535]})");
  gpu.update(Json::parse(particulars));
  return gpu.dump();
}

const char* const h100 = R"({"deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "multiProcessorCount": 132,
    "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024, "maxCtasPerSM": 32,
    "maxThreadsPerSM": 2048, "totalGlobalMem": 85000000000, "l2CacheSize": 52428800, "smClockRateKHz": 1980000,
    "memClockRateKHz": 2619000})";
const char* const t4 = R"({"deviceName": "Tesla T4", "deviceVer": 750, "multiProcessorCount": 40,
    "maxSharedMemoryPerBlockOptin": 65536, "reservedSharedMemoryPerBlock": 0, "maxCtasPerSM": 16,
    "maxThreadsPerSM": 1024, "totalGlobalMem": 15600000000, "l2CacheSize": 4194304, "smClockRateKHz": 1590000,
    "memClockRateKHz": 5001000})";

class CudnnPlans : public testing::Test {
 protected:
  void SetUp() override {
    if (!open_cudnn_for(describe_gpu(h100), true)) GTEST_SKIP() << "this cuDNN does not take that description of a GPU";
  }

  static bool has_plan(Library& cudnn, const ConvProblem& problem) {
    return std::ranges::any_of(cudnn.list_algorithms(problem),
                               [](const Algorithm& make) { return make().has_value(); });
  }
};

// A product is left out, since cuBLAS can take it.
TEST_F(CudnnPlans, EveryConvolutionOfTheShippedNetworksHasADeterministicEngine) {
  Bystander gpu;
  for (const std::string& config : shipped_configs()) {
    const Network network(config);
    gpu.lower_for(network.step, network.experiment.train.batch, Mode::training);
  }
  std::erase_if(gpu.problems, [](const auto& entry) { return entry.second.is_product(); });
  ASSERT_GT(gpu.problems.size(), 100);
  for (const auto& [card, tf32] : {std::pair(h100, true), {h100, false}, {t4, false}}) {
    const std::unique_ptr<Library> cudnn = open_cudnn_for(describe_gpu(card), tf32);
    for (const auto& [text, problem] : gpu.problems)
      EXPECT_TRUE(has_plan(*cudnn, problem)) << text << " with tf32 " << tf32 << " on " << card;
  }
}

TEST_F(CudnnPlans, StrictFloatLeavesOutEnginesAndAWrongShapeHasNone) {
  const WindowAxis axis{.in = 25, .out = 25, .size = 3, .pad = 1};
  ConvProblem problem{ConvProblem::Direction::forward, {32, 32, 64, 1, {}, axis, axis}, 16};
  const auto count = [&](bool tf32) {
    return open_cudnn_for(describe_gpu(h100), tf32)->list_algorithms(problem).size();
  };
  EXPECT_GT(count(false), 0);
  EXPECT_GT(count(true), count(false));
  problem.window.width.out = 26;
  EXPECT_EQ(count(true), 0);
}

TEST_F(CudnnPlans, ACallWithNoWorkspaceGetsAsFarAsRunning) {
  const WindowAxis axis{.in = 4, .out = 4, .size = 3, .pad = 1};
  const std::unique_ptr<Library> cudnn = open_cudnn_for(describe_gpu(t4), false);
  const std::optional<LibraryCall> call =
      cudnn->list_algorithms({ConvProblem::Direction::forward, {1, 1, 1, 1, {}, axis, axis}, 4}).at(0)();
  ASSERT_TRUE(call);
  std::array<float, 16> x{}, weights{}, y{};
  EXPECT_THAT([&] { call->run(x.data(), weights.data(), y.data(), nullptr); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("cudnnBackendExecute failed")));
}

}  // namespace
}  // namespace tercel::cuda
