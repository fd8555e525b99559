#include "core/cpu/int8/self_check.h"
#include "tests/support/support.h"

namespace tercel::cpu {

// clang-format off
namespace emulated_256_1 { extern const Int8Kernels kernels; }
namespace emulated_512_0 { extern const Int8Kernels kernels; }
namespace emulated_512_1 { extern const Int8Kernels kernels; }
// clang-format on

namespace {

TEST(EmulatedInt8, Avx2WithVnni) { EXPECT_TRUE(agrees_with_portable(emulated_256_1::kernels)); }
TEST(EmulatedInt8, Avx512) { EXPECT_TRUE(agrees_with_portable(emulated_512_0::kernels)); }
TEST(EmulatedInt8, Avx512WithVnni) { EXPECT_TRUE(agrees_with_portable(emulated_512_1::kernels)); }

}  // namespace
}  // namespace tercel::cpu
