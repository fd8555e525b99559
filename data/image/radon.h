#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "data/image/isa.h"

namespace tercel {

// MAVNet's preprocessing: the Radon transform of a square grey picture at 100 angles, and then its filtered
// back-projection. Use one for each thread; they share their tables.
class Radon {
 public:
  static constexpr int longest_side = 256;

  explicit Radon(int side, const frame::Kernels& kernels = frame::best_kernels());

  // In place. With `wrap`, each value is cast to a signed byte, as MAVNet's authors do, and 128 is added; without, it
  // is clamped.
  void run(std::span<uint8_t> pixels, bool wrap);
  // The same in place, before any rounding.
  void reconstruct(std::span<float> picture);

 private:
  struct Geometry;

  void project();
  void back_project();
  template <class T>
  std::span<const float> reconstruction(std::span<T> picture);

  const frame::Kernels& kernels_;
  std::shared_ptr<const Geometry> geometry_;
  std::vector<float> picture_;  // with one more value, which stands for all that lie outside
  std::vector<frame::Eight> points_, rays_;
  std::vector<float> projections_, filtered_;  // [bin][angle]
  std::vector<frame::Stretch> stretches_;
};

}  // namespace tercel
