// The int8 kernels for a newer x86, with SIMDe's plain code standing in for its instructions.

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/fma.h>

#include <cmath>

#include "core/cpu/int8/kernels.h"

#if TERCEL_EMULATED_BITS == 512
namespace {

// Four that SIMDe 0.7 lacks.

using Floats16 = float __attribute__((vector_size(64)));
using Ints16 = int32_t __attribute__((vector_size(64)));
using Bytes16 = uint8_t __attribute__((vector_size(16)));
using __mmask16 = uint16_t;

void _mm512_mask_storeu_ps(float* to, __mmask16 mask, Floats16 values) {
  for (int lane = 0; lane < 16; ++lane) {
    if (mask >> lane & 1) to[lane] = values[lane];
  }
}

__m512i _mm512_cvtps_epi32(Floats16 values) {
  Ints16 whole;
  for (int lane = 0; lane < 16; ++lane)
    whole[lane] = std::abs(values[lane]) < 0x1p31F ? static_cast<int32_t>(std::rint(values[lane])) : INT32_MIN;
  return __m512i(whole);
}

[[maybe_unused]] Bytes16 _mm512_maskz_cvtepi32_epi8(__mmask16 /*all*/, __m512i values) {
  return __builtin_convertvector(Ints16(values), Bytes16);
}

Ints16 _mm512_maskz_cvtepu8_epi32(__mmask16 /*all*/, __m128i bytes) {
  return __builtin_convertvector(Bytes16(bytes), Ints16);
}

}  // namespace
#endif

// Its alias takes the wrong arguments.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

// SIMDe rounds these twice.
#undef _mm256_fmadd_ps
#undef _mm512_fmadd_ps
#define _mm256_fmadd_ps fuse_each
#define _mm512_fmadd_ps fuse_each
template <class Vector>
static Vector fuse_each(Vector a, Vector b, Vector c) {
  for (size_t lane = 0; lane < sizeof c / sizeof(float); ++lane) c[lane] = std::fma(a[lane], b[lane], c[lane]);
  return c;
}

// Inlining all of this would take minutes.
#define always_inline unused
#define TERCEL_EMULATED
#if TERCEL_EMULATED_BITS == 512
#define __AVX512F__ 1
#else
#define __AVX2__ 1
#endif
#if TERCEL_EMULATED_VNNI
#define __AVXVNNI__ 1
#endif

#include "core/cpu/int8/kernels/table.cpp"  // NOLINT(bugprone-suspicious-include): it is what is tested
