#include "deploy/policies/surroundings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tercel {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

}  // namespace

double Panorama::angle(int heading) { return full_turn * heading / headings; }

void Panorama::see(double yaw, float free) {
  constexpr float unseen = 0.4F;
  constexpr double reach = 0.32;  // in radians, to each side
  for (int i = 0; i < headings; ++i) {
    const auto weight = static_cast<float>(1 - std::abs(std::remainder(angle(i) - yaw, full_turn)) / reach);
    if (weight > 0) evidence_[i] += weight * (free - unseen - evidence_[i]);
  }
}

void Panorama::fade(double kept) {
  for (float& evidence : evidence_) evidence *= static_cast<float>(kept);
}

double Panorama::promise(int heading) const {
  constexpr int neighbours = 7;
  constexpr double nearest_weight = 0.03;
  double total = evidence_[heading];
  for (int i = 1; i <= neighbours; ++i) {
    const double weight = nearest_weight * (1 - (i - 1.0) / (neighbours + 1));
    total += weight * (evidence_[(heading + i) % headings] + evidence_[(heading + headings - i) % headings]);
  }
  return total;
}

size_t Trail::index(double x, double y) {
  const auto wrapped = [](double metres) { return static_cast<int64_t>(std::floor(metres / cell)) & (side - 1); };
  return wrapped(y) * side + wrapped(x);
}

void Trail::visit(double x, double y, double time) {
  constexpr int reach = 3;  // cells: the width of a corridor
  for (int down = -reach; down <= reach; ++down) {
    for (int across = -reach; across <= reach; ++across) {
      if (across * across + down * down <= reach * reach)
        visited_[index(x + across * cell, y + down * cell)] = static_cast<float>(time);
    }
  }
}

double Trail::novelty(double x, double y, double time) const {
  constexpr double forgotten_after = 90;
  return std::min((time - visited_[index(x, y)]) / forgotten_after, 1.0);
}

}  // namespace tercel
