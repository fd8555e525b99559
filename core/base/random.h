#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>

#include "core/base/portable.h"

namespace tercel {

// Random numbers are a function of a key, such as (seed, step, sample), so nothing has to be saved to resume and
// the order of threads does not matter. The mixer is SplitMix64's.
TERCEL_PORTABLE uint64_t mix(uint64_t key, uint64_t value) {
  uint64_t z = key + 0x9e3779b97f4a7c15ULL * (value + 1);
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

// In [0, 1).
TERCEL_PORTABLE float unit_float(uint64_t bits) { return static_cast<float>(bits >> 40) * 0x1p-24F; }

// The standard distributions differ between libraries; these give the same numbers everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : key_(mix(0, seed)) {}

  // An independent stream, which does not depend on what has been drawn from this one.
  Random fork(uint64_t index) const { return Random(mix(~key_, index)); }
  Random fork(std::string_view name) const {
    Random stream = *this;
    for (const unsigned char letter : name) stream = stream.fork(letter);
    return stream;
  }

  uint64_t bits() { return mix(key_, drawn_++); }
  float uniform() { return unit_float(bits()); }
  float uniform(float low, float high) { return low + (high - low) * uniform(); }
  // Both ends included.
  int64_t integer(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  bool chance(float probability) { return uniform() < probability; }
  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  template <class List>
  void shuffle(List& list) {
    for (auto i = static_cast<int64_t>(list.size()) - 1; i > 0; --i) std::swap(list[i], list[integer(0, i)]);
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace tercel
