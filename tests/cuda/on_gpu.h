#pragma once

#include "core/program.h"
#include "tests/support/support.h"

namespace tercel::cuda {

// Skips its tests on a machine without a GPU, unless TERCEL_EXPECT_GPU is set; then they fail with the reason.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (choose_device(std::getenv("TERCEL_EXPECT_GPU") ? "cuda" : "auto") != Device::cuda) GTEST_SKIP() << "no GPU";
  }
};

}  // namespace tercel::cuda
