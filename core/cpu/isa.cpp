#include "core/cpu/isa.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/cpu/kernels.h"

namespace tercel::cpu {

// clang-format off
namespace baseline { extern const Kernels kernels; }
namespace avx2 { extern const Kernels kernels; }
namespace avx512 { extern const Kernels kernels; }
// clang-format on

namespace {

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> tables;
#ifdef __x86_64__
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    tables.push_back(&avx512::kernels);
  }
  if (has_avx2) tables.push_back(&avx2::kernels);
#endif
  tables.push_back(&baseline::kernels);
  return tables;
}

}  // namespace

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const Kernels* table : supported()) names.emplace_back(table->name);
  return names;
}

const Kernels& kernels_for(std::string_view isa) {
  if (const char* chosen = std::getenv("TERCEL_ISA"); chosen && isa.empty()) isa = chosen;
  for (const Kernels* table : supported()) {
    if (isa.empty() || isa == table->name) return *table;
  }
  throw InputError("the instruction set '{}' is not one that this processor runs: {}", isa, join(supported_isas()));
}

}  // namespace tercel::cpu
