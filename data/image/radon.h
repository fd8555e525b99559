#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tercel {

// MAVNet's preprocessing: the Radon transform of a square grey picture at 100 angles, and then its filtered
// back-projection. Use one for each thread; they share their tables.
class Radon {
 public:
  static constexpr int longest_side = 256;

  explicit Radon(int side);

  // In place. With `wrap`, each value is cast to a signed byte, as MAVNet's authors do, and 128 is added; without, it
  // is clamped.
  void run(std::span<uint8_t> pixels, bool wrap);
  // The same in place, before any rounding.
  void reconstruct(std::span<float> picture);

 private:
  struct Geometry;
  // A value for each of the square's eight symmetries. They all use the same weights, so they share vector
  // instructions, and nothing is gathered.
  struct Eight {
    using Four = float __attribute__((vector_size(16)));
    Four low{}, high{};

    float operator[](int i) const { return i < 4 ? low[i] : high[i - 4]; }
    void set(int i, float value) {
      // By a reference, since GCC 16 would store into a copy of a conditional vector.
      Four& half = i < 4 ? low : high;
      half[i % 4] = value;
    }
    Eight operator+(const Eight& b) const { return {low + b.low, high + b.high}; }
    Eight operator*(float factor) const { return {low * factor, high * factor}; }
  };
  struct Stretch {
    Eight start, slope;
  };

  void project(std::span<const float> picture);
  void filter();
  void back_project(std::span<float> picture);

  std::shared_ptr<const Geometry> geometry_;
  std::vector<Eight> copies_;
  std::vector<float> projections_, filtered_;  // [angle][bin]
  std::vector<Stretch> stretches_;
  std::vector<float> picture_;
};

}  // namespace tercel
