#pragma once

#include <cstdint>

// Marks a function whose loops the compiler should vectorise for AVX2 too: baseline x86-64 lacks the byte shuffles and
// integer products that they need. Neither version fuses a multiply-add, so both give the same result.
#if defined(__x86_64__) && defined(__GLIBC__)
#define TERCEL_PIXEL_LOOP __attribute__((target_clones("avx2", "default")))
#else
#define TERCEL_PIXEL_LOOP
#endif
