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

constexpr int angles = 100;
// Those from 0 to 45 degrees, from which the symmetries give all others.
constexpr int base_angles = angles / 4 + 1;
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
  struct Term {
    int32_t source;
    float weight;
  };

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
    }
    // An even number of samples has one more at the start of a ray than at its end.
    for (int i = 0; bins % 2 == 0 && i < angles * bins; ++i) {
      sample(i / bins, i % bins - middle, -middle, [&](Point point, float weight) {
        if (pixel(point) >= 0) uneven.emplace_back(i, Term{pixel(point), weight});
      });
    }
    // The ramp filter, as a convolution.
    const double length = std::max(std::bit_ceil(2U * bins), 64U);
    for (int n = 1 - bins; n < bins; ++n)
      ramp.push_back(static_cast<float>(n == 0       ? 0.5
                                        : n % 2 == 0 ? 0
                                                     : -2 / std::pow(length * std::sin(pi * n / length), 2)));
  }

  // In the picture, or -1.
  int pixel(Point point) const {
    const int column = reach + point.x, row = reach - point.y;
    return std::min(column, row) >= 0 && std::max(column, row) < side ? row * side + column : -1;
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
    if (terms.size() % 2 == 1) terms.push_back({0, 0});
    ray_ends.push_back(terms.size());
  }

  int side, reach, bins, middle;
  std::vector<std::array<int, 8>> pixels;  // for each point within reach, the pixel that each symmetry takes it to
  std::vector<Term> terms;                 // of the rays of the base angles, from the middle bin on
  std::vector<size_t> ray_ends;
  std::vector<std::pair<int, Term>> uneven;
  std::vector<float> ramp;
};

Radon::Radon(int side) {
  if (side < 1 || side > longest_side)
    throw InputError("the Radon transform takes a side of up to {} pixels, not {}", longest_side, side);
  static std::mutex mutex;
  static std::map<int, std::shared_ptr<const Geometry>> geometries;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Geometry>& known = geometries[side];
  geometry_ = known ? known : known = std::make_shared<Geometry>(side);
}

void Radon::project(std::span<const float> picture) {
  const Geometry& g = *geometry_;
  copies_.resize(g.pixels.size());
  for (size_t i = 0; i < g.pixels.size(); ++i) {
    for (int s = 0; s < 8; ++s) copies_[i].set(s, g.pixels[i][s] < 0 ? 0 : picture[g.pixels[i][s]]);
  }
  projections_.resize(static_cast<size_t>(angles) * g.bins);
  const Geometry::Term* term = g.terms.data();
  for (int ray = 0; ray < std::ssize(g.ray_ends); ++ray) {
    // Two sums, so that neither waits for its own last addition.
    Eight even{}, odd{};
    for (const Geometry::Term* end = g.terms.data() + g.ray_ends[ray]; term != end; term += 2) {
      even = even + copies_[term[0].source] * term[0].weight;
      odd = odd + copies_[term[1].source] * term[1].weight;
    }
    for (int s = 0; s < 8; ++s) {
      const Direction to(s, ray / (g.middle + 1));
      const int bin = g.middle + to.sign * (ray % (g.middle + 1));
      if (g.has_bin(bin)) projections_[to.angle * g.bins + bin] = even[s] + odd[s];
    }
  }
  for (const auto& [bin, extra] : g.uneven) projections_[bin] += picture[extra.source] * extra.weight;
}

void Radon::filter() {
  const Geometry& g = *geometry_;
  // Turned so that vectors run along the angles, which lets it skip the half of the ramp that is zero.
  filtered_.resize(projections_.size());
  for (int i = 0; i < angles * g.bins; ++i) filtered_[i % g.bins * angles + i / g.bins] = projections_[i];
  constexpr int together = 20;
  for (int bin = 0; bin < g.bins; ++bin) {
    const float* ramp = &g.ramp[g.bins - 1 - bin];
    for (int first = 0; first < angles; first += together) {
      std::array<float, together> sums;
      for (int a = 0; a < together; ++a) sums[a] = filtered_[bin * angles + first + a] * ramp[bin];
      for (int from = 1 - bin % 2; from < g.bins; from += 2) {
        const float* values = &filtered_[from * angles + first];
#pragma GCC unroll 20
        for (int a = 0; a < together; ++a) sums[a] += values[a] * ramp[from];
      }
      for (int a = 0; a < together; ++a) projections_[(first + a) * g.bins + bin] = sums[a];
    }
  }
}

void Radon::back_project(std::span<float> picture) {
  const Geometry& g = *geometry_;
  // The stretch from each bin to the next, with room for the corners' overhang.
  const int origin = g.middle + 2, count = 2 * origin;
  stretches_.assign(static_cast<size_t>(base_angles) * count, {});
  std::array<float, base_angles> cosines{}, sines{};
  for (int base = 0; base < base_angles; ++base) {
    cosines[base] = static_cast<float>(std::cos(pi * base / angles));
    sines[base] = static_cast<float>(std::sin(pi * base / angles));
    // Two symmetries give the same angle at 0 and at 45 degrees.
    const auto scale = static_cast<float>(pi / (2 * angles) * (base % (base_angles - 1) == 0 ? 0.5 : 1));
    for (int s = 0; s < 8; ++s) {
      const Direction from(s, base);
      const float* values = &projections_[from.angle * g.bins];
      for (int i = 0, bin = g.middle - from.sign * origin; i < count; ++i, bin += from.sign) {
        if (!g.has_bin(bin) || !g.has_bin(bin + from.sign)) continue;
        stretches_[base * count + i].start.set(s, scale * values[bin]);
        stretches_[base * count + i].slope.set(s, scale * (values[bin + from.sign] - values[bin]));
      }
    }
  }

  // The second half of the points would repeat the first under a half turn.
  std::ranges::fill(picture, 0);
  const int width = 2 * g.reach + 1, centre = width * width / 2;
  for (int point = 0; point <= centre; ++point) {
    const int row = point / width;
    const auto x = static_cast<float>(point % width - g.reach), y = static_cast<float>(row - g.reach);
    std::array<int, base_angles> indices;
    std::array<float, base_angles> shares;
    for (int base = 0; base < base_angles; ++base) {
      const float place = x * cosines[base] + y * sines[base] + static_cast<float>(origin);
      shares[base] = place - static_cast<float>(static_cast<int>(place));
      indices[base] = static_cast<int>(place);
    }
    Eight sums{};
    for (int base = 0; base < base_angles; ++base) {
      const Stretch& stretch = stretches_[base * count + indices[base]];
      sums = sums + (stretch.start + stretch.slope * shares[base]);
    }
    for (int s = 0; s < (point == centre ? 4 : 8); ++s) {
      if (g.pixels[point][s] >= 0) picture[g.pixels[point][s]] += sums[s];
    }
  }
}

void Radon::reconstruct(std::span<float> picture) {
  if (std::ssize(picture) != int64_t{geometry_->side} * geometry_->side)
    throw Error("the Radon transform was set up for a side of {}, and given {} pixels", geometry_->side,
                picture.size());
  project(picture);
  filter();
  back_project(picture);
}

void Radon::run(std::span<uint8_t> pixels, bool wrap) {
  picture_.assign(pixels.begin(), pixels.end());
  reconstruct(picture_);
  std::ranges::transform(picture_, pixels.begin(), [wrap](float value) {
    return static_cast<uint8_t>(wrap ? static_cast<int>(value) + 128 : std::clamp(static_cast<int>(value), 0, 255));
  });
}

}  // namespace tercel
