#pragma once

#include <array>
#include <cstddef>
#include <vector>

// What a policy remembers, in the frame of its dead reckoning. Both memories fade, as that frame drifts.

namespace tercel {

// For each heading, how likely the way is to be free.
class Panorama {
 public:
  static constexpr int headings = 72;
  static double angle(int heading);

  void see(double yaw, float free);
  // Every heading keeps this share of what was seen.
  void fade(double kept);
  // Above zero if the heading is likelier to be free than one never seen, and more so if its neighbours are.
  double promise(int heading) const;

 private:
  std::array<float, headings> evidence_{};
};

// When each place was last flown through.
class Trail {
 public:
  void visit(double x, double y, double time);
  // From 0 for a place just visited, to 1 for one that is new or forgotten.
  double novelty(double x, double y, double time) const;

 private:
  // The map wraps round, so its size does not grow with the flight.
  static constexpr int side = 128;
  static constexpr double cell = 0.5;
  static size_t index(double x, double y);

  std::vector<float> visited_ = std::vector<float>(size_t{side} * side, -1e9F);
};

}  // namespace tercel
