// Prints the billions of float32 multiply-adds a second that one core can do. Build it with -O2 -march=native.

#include <algorithm>
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vec = float __attribute__((vector_size(lanes * 4)));

int main() {
  constexpr int chains = 14, steps = 5'000'000;
  volatile float opaque = 0.5F;
  double best = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const Vec half = Vec{} + opaque;
    Vec sums[chains];
#pragma GCC unroll 14
    for (Vec& sum : sums) sum = Vec{} + opaque;
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 14
      for (Vec& sum : sums) sum = sum * half + half;
    }
#pragma GCC unroll 14
    for (const Vec& sum : sums) opaque = sum[0] * sum[lanes - 1] / 2;
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, 1e-9 * chains * lanes * steps / seconds.count());
  }
  std::printf("%.1f\n", best);
}
