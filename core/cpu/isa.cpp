#include "core/cpu/isa.h"

#include <sys/auxv.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/cpu/int8/kernels.h"

namespace tercel::cpu {

// clang-format off
namespace baseline { extern const Kernels kernels; }
namespace avx2 { extern const Kernels kernels; }
namespace avx512 { extern const Kernels kernels; }
namespace int8_baseline { extern const Int8Kernels kernels; }
namespace int8_avx2 { extern const Int8Kernels kernels; }
namespace int8_avx2_vnni { extern const Int8Kernels kernels; }
namespace int8_avx512 { extern const Int8Kernels kernels; }
namespace int8_avx512_vnni { extern const Int8Kernels kernels; }
namespace int8_neon { extern const Int8Kernels kernels; }
namespace int8_neon_dot { extern const Int8Kernels kernels; }
// clang-format on

namespace {

std::vector<Isa> supported() {
  std::vector<Isa> sets;
  const auto add = [&](bool runs, const Kernels& floats, const Int8Kernels& int8) {
    if (runs) sets.push_back({&int8 == &int8_baseline::kernels ? floats.name : int8.name, &floats, &int8});
  };
#if defined(__x86_64__)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  add(has_avx512 && __builtin_cpu_supports("avx512vnni"), avx512::kernels, int8_avx512_vnni::kernels);
  add(has_avx512, avx512::kernels, int8_avx512::kernels);
  add(has_avx2 && __builtin_cpu_supports("avxvnni"), avx2::kernels, int8_avx2_vnni::kernels);
  add(has_avx2, avx2::kernels, int8_avx2::kernels);
  add(true, baseline::kernels, int8_baseline::kernels);
#elif defined(__aarch64__)
  add(getauxval(AT_HWCAP) & HWCAP_ASIMDDP, baseline::kernels, int8_neon_dot::kernels);
  add(true, baseline::kernels, int8_neon::kernels);
#else
  add(true, baseline::kernels, int8_baseline::kernels);
#endif
  return sets;
}

}  // namespace

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const Isa& isa : supported()) names.emplace_back(isa.name);
  return names;
}

Isa find_isa(std::string_view name) {
  if (const char* chosen = std::getenv("TERCEL_ISA"); chosen && name.empty()) name = chosen;
  for (const Isa& isa : supported()) {
    if (name.empty() || name == isa.name) return isa;
  }
  throw InputError("the instruction set '{}' is not one that this processor runs: {}", name, join(supported_isas()));
}

const Int8Kernels& portable_int8_kernels() { return int8_baseline::kernels; }

}  // namespace tercel::cpu
