#pragma once

// Marks code that serves scalar, SIMD and CUDA callers. It is always inlined, so the linker can never hand a copy
// built for a newer instruction set to an older processor.
#ifdef __CUDACC__
#define TERCEL_PORTABLE __host__ __device__ __forceinline__
#else
#define TERCEL_PORTABLE inline __attribute__((always_inline))
#endif
