#include "data/image/radon.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include "core/base/error.h"

// Here x runs right and y up, from the picture's middle pixel.

namespace tercel {
namespace {

using frame::base_angles, frame::padded_angles;
constexpr int angles = frame::radon_angles;
constexpr double pi = std::numbers::pi;

struct Point {
  int x, y;
};

// Symmetry s mirrors top and bottom if it is odd, and then makes s / 2 quarter turns.
Point transformed(int symmetry, Point point) {
  if (symmetry % 2 == 1) point.y = -point.y;
  for (int turn = 0; turn < symmetry / 2; ++turn) point = {-point.y, point.x};
  return point;
}

// Where a symmetry takes a base angle. Past a half turn that is an earlier angle, with its bins reversed.
struct Direction {
  Direction(int symmetry, int base) {
    const int steps = (symmetry / 2 * angles / 2 + (symmetry % 2 == 1 ? -base : base) + 2 * angles) % (2 * angles);
    angle = steps % angles;
    sign = steps < angles ? 1 : -1;
  }
  int angle, sign;
};

// Calls visit(pixel, weight) for the bilinear sample that lies u across and v along the rays of an angle.
template <class Visit>
void sample(int angle, int u, int v, const Visit& visit) {
  const double cosine = std::cos(pi * angle / angles), sine = std::sin(pi * angle / angles);
  const double x = u * cosine + v * sine, y = u * sine - v * cosine;
  for (const double column : {std::floor(x), std::floor(x) + 1}) {
    for (const double row : {std::floor(y), std::floor(y) + 1}) {
      const double weight = (1 - std::abs(x - column)) * (1 - std::abs(y - row));
      if (weight > 1e-9) visit(Point{static_cast<int>(column), static_cast<int>(row)}, static_cast<float>(weight));
    }
  }
}

}  // namespace

struct Radon::Geometry {
  using Term = frame::RayTerm;

  explicit Geometry(int side)
      : side(side), reach(side / 2), bins(static_cast<int>(std::ceil(side * std::numbers::sqrt2))), middle(bins / 2) {
    for (int y = -reach; y <= reach; ++y) {
      for (int x = -reach; x <= reach; ++x) {
        auto& places = pixels.emplace_back();
        for (int s = 0; s < 8; ++s) places[s] = pixel(transformed(s, {x, y}));
      }
    }
    for (int base = 0; base < base_angles; ++base) {
      for (int u = 0; u <= middle; ++u) add_ray(base, u);
      back.cosines[base] = static_cast<float>(std::cos(pi * base / angles));
      back.sines[base] = static_cast<float>(std::sin(pi * base / angles));
    }
    // An even number of samples has one more at the start of a ray than at its end.
    for (int i = 0; bins % 2 == 0 && i < angles * bins; ++i) {
      sample(i / bins, i % bins - middle, -middle, [&](Point point, float weight) {
        if (pixel(point) < side * side)
          uneven.emplace_back(i % bins * padded_angles + i / bins, Term{pixel(point), weight});
      });
    }
    // The ramp filter, as a convolution.
    const double length = std::max(std::bit_ceil(2U * bins), 64U);
    for (int n = 1 - bins; n < bins; ++n)
      ramp.push_back(static_cast<float>(n == 0       ? 0.5
                                        : n % 2 == 0 ? 0
                                                     : -2 / std::pow(length * std::sin(pi * n / length), 2)));
  }

  // In the picture, or else one past its end.
  int pixel(Point point) const {
    const int column = reach + point.x, row = reach - point.y;
    return std::min(column, row) >= 0 && std::max(column, row) < side ? row * side + column : side * side;
  }
  bool has_bin(int bin) const { return bin >= 0 && bin < bins; }

  void add_ray(int base, int u) {
    std::map<int, float> weights;
    for (int v = middle + 1 - bins; v < bins - middle; ++v) {
      sample(base, u, v, [&](Point point, float weight) {
        if (std::max(std::abs(point.x), std::abs(point.y)) <= reach)
          weights[(point.y + reach) * (2 * reach + 1) + point.x + reach] += weight;
      });
    }
    for (const auto& [source, weight] : weights) terms.push_back({source, weight});
    while (terms.size() % frame::ray_sums != 0) terms.push_back({0, 0});
    ray_ends.push_back(static_cast<int>(terms.size()));
  }

  int side, reach, bins, middle;
  std::vector<std::array<int, 8>> pixels;  // for each point within reach, the pixel that each symmetry takes it to
  std::vector<Term> terms;                 // of the rays of the base angles, from the middle bin on
  std::vector<int> ray_ends;
  std::vector<std::pair<int, Term>> uneven;
  std::vector<float> ramp;
  frame::BackProjection back{.origin = middle + 2, .reach = reach};  // with room for the corners' overhang
};

Radon::Radon(int side, const frame::Kernels& kernels) : kernels_(kernels) {
  if (side < 1 || side > longest_side)
    throw InputError("the Radon transform takes a side of up to {} pixels, not {}", longest_side, side);
  static std::mutex mutex;
  static std::map<int, std::shared_ptr<const Geometry>> geometries;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Geometry>& known = geometries[side];
  geometry_ = known ? known : known = std::make_shared<Geometry>(side);

  picture_.resize(side * side + 1);
  points_.resize(known->pixels.size());
  rays_.resize(known->ray_ends.size());
  projections_.resize(known->bins * padded_angles);
  filtered_.resize(projections_.size());
  stretches_.resize(base_angles * 2 * known->back.origin);
}

void Radon::project() {
  const Geometry& g = *geometry_;
  picture_.back() = 0;
  // A half turn takes each point to its opposite, and symmetry s to s + 4.
  for (size_t i = 0, opposite = points_.size() - 1; i <= points_.size() / 2; ++i, --opposite) {
    frame::Eight values;
    for (int s = 0; s < 8; ++s) values.of[s] = picture_[g.pixels[i][s]];
    points_[i] = values;
    for (int s = 0; s < 8; ++s) points_[opposite].of[s] = values.of[s ^ 4];
  }
  kernels_.project(points_.data(), g.terms.data(), g.ray_ends.data(), static_cast<int>(rays_.size()), rays_.data());
  for (int base = 0; base < base_angles; ++base) {
    for (int s = 0; s < 8; ++s) {
      const Direction to(s, base);
      for (int u = 0, bin = g.middle; g.has_bin(bin); ++u, bin += to.sign)
        projections_[bin * padded_angles + to.angle] = rays_[base * (g.middle + 1) + u].of[s];
    }
  }
  for (const auto& [place, extra] : g.uneven) projections_[place] += picture_[extra.source] * extra.weight;
}

void Radon::back_project() {
  const Geometry& g = *geometry_;
  frame::BackProjection work = g.back;
  work.stretches = stretches_.data();
  for (int base = 0; base < base_angles; ++base) {
    // Two symmetries give the same angle at 0 and at 45 degrees.
    const auto scale = static_cast<float>(pi / (2 * angles) * (base % (base_angles - 1) == 0 ? 0.5 : 1));
    for (int s = 0; s < 8; ++s) {
      const Direction from(s, base);
      const int first = from.sign > 0 ? 0 : g.bins - 1, step = from.sign * padded_angles;
      const float* value = &filtered_[first * padded_angles + from.angle];
      // Those beyond the bins stay zero.
      frame::Stretch* stretch = &stretches_[(2 * base + 1) * work.origin + from.sign * (first - g.middle)];
      for (int i = 1; i < g.bins; ++i, ++stretch, value += step) {
        stretch->start.of[s] = scale * value[0];
        stretch->slope.of[s] = scale * (value[step] - value[0]);
      }
    }
  }
  kernels_.back_project(work, points_.data());

  // The second half of the points would repeat the first under a half turn.
  std::ranges::fill(picture_, 0);
  const size_t centre = points_.size() / 2;
  for (size_t point = 0; point <= centre; ++point) {
    for (int s = 0; s < (point == centre ? 4 : 8); ++s) picture_[g.pixels[point][s]] += points_[point].of[s];
  }
}

template <class T>
std::span<const float> Radon::reconstruction(std::span<T> picture) {
  const Geometry& g = *geometry_;
  if (picture.size() != picture_.size() - 1)
    throw Error("the Radon transform was set up for a side of {}, and given {} pixels", g.side, picture.size());
  std::ranges::copy(picture, picture_.begin());
  project();
  kernels_.filter(projections_.data(), &g.ramp[g.bins - 1], g.bins, filtered_.data());
  back_project();
  return {picture_.data(), picture.size()};
}

void Radon::reconstruct(std::span<float> picture) { std::ranges::copy(reconstruction(picture), picture.begin()); }

void Radon::run(std::span<uint8_t> pixels, bool wrap) {
  std::ranges::transform(reconstruction(pixels), pixels.begin(), [wrap](float value) {
    return static_cast<uint8_t>(wrap ? static_cast<int>(value) + 128 : std::clamp(static_cast<int>(value), 0, 255));
  });
}

}  // namespace tercel
