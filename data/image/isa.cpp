#include "data/image/isa.h"

namespace tercel::frame {

// clang-format off
namespace baseline { extern const Kernels kernels; }
namespace avx2 { extern const Kernels kernels; }
// clang-format on

std::span<const Kernels* const> supported_kernels() {
#ifdef __x86_64__
  static constexpr const Kernels* tables[] = {&avx2::kernels, &baseline::kernels};
  return std::span(tables).subspan(__builtin_cpu_supports("avx2") ? 0 : 1);
#else
  static constexpr const Kernels* tables[] = {&baseline::kernels};
  return tables;
#endif
}

}  // namespace tercel::frame
