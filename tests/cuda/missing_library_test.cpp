// What the program says on a machine that has a driver, but not all of NVIDIA's libraries. The driver is the CUDA
// Toolkit's stub, which loads and does nothing.

#include "tests/support/support.h"
#include "tests/tools/process.h"

namespace tercel::cuda {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class WithAStubDriver : public testing::Test {
 protected:
  WithAStubDriver() {
    fs::create_symlink(TERCEL_STUB_DRIVER, folder / "libcuda.so.1");
    setenv("LD_LIBRARY_PATH", folder.path().c_str(), 1);
  }

  // It must be one line, and `auto` must go on without one.
  std::string refusal() const {
    const auto bench = [&](const char* device) {
      return Process(folder.path(), {"bench", "fcnn", "--runs", "1", "--device", device}).wait();
    };
    const Outcome automatic = bench("auto"), refused = bench("cuda");
    EXPECT_EQ(automatic.status, 0);
    EXPECT_EQ(automatic.errors, "");
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(std::ranges::count(refused.errors, '\n'), 1) << refused.errors;
    return refused.errors;
  }

  TempFolder folder;
};

TEST_F(WithAStubDriver, ItAsksForARealOne) { EXPECT_THAT(refusal(), HasSubstr("driver is missing or too old")); }

TEST_F(WithAStubDriver, ACudnnThatWillNotLoadIsNamed) {
  write_file(folder / "libcudnn.so.9", "");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("libcudnn.so.9"), HasSubstr("install the CUDA Toolkit and cuDNN 9")));
}

TEST_F(WithAStubDriver, AMissingPartOfCudnnIsNamed) {
  fs::copy_file(TERCEL_CUDNN, folder / "libcudnn.so.9");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("libcudnn_graph.so.9"), HasSubstr("install cuDNN 9")));
}

}  // namespace
}  // namespace tercel::cuda
