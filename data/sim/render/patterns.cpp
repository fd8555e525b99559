#include "data/sim/render/patterns.h"

#include <algorithm>

namespace tercel::sim {
namespace {

float fraction(float value) { return value - std::floor(value); }

float blend(float a, float b, float share) { return a + share * (b - a); }

float hashed(uint64_t key, int x, int y) { return unit_float(mix(key, x << 16 | y)); }

// Smooth noise from -1 to 1, on a lattice that wraps.
class Noise {
 public:
  Noise(uint64_t key, int across, int down) : across_(across), down_(down) {
    for (int y = 0; y <= down; ++y) {
      for (int x = 0; x <= across; ++x) lattice_.push_back(2 * hashed(key, x % across, y % down) - 1);
    }
  }

  float operator()(float u, float v) const {
    const float x = u * static_cast<float>(across_), y = v * static_cast<float>(down_);
    const auto column = static_cast<int>(x), row = static_cast<int>(y);
    const float *near = &lattice_[row * (across_ + 1) + column], *far = near + across_ + 1;
    const auto ease = [](float t) { return t * t * (3 - 2 * t); };
    const float s = ease(x - static_cast<float>(column));
    return blend(blend(near[0], near[1], s), blend(far[0], far[1], s), ease(y - static_cast<float>(row)));
  }

 private:
  int across_, down_;
  std::vector<float> lattice_;
};

auto make_grain(uint64_t key) {
  return [coarse = Noise(key, 6, 6), fine = Noise(key + 1, 48, 48)](float u, float v) {
    return 0.4F * coarse(u, v) + 0.6F * fine(u, v);
  };
}

}  // namespace

Colour from_hsv(float hue, float saturation, float value) {
  const auto channel = [&](float offset) {
    const float pure = std::clamp(std::abs(6 * fraction(hue + offset) - 3) - 1, 0.0F, 1.0F);
    return value * blend(1.0F, pure, saturation);
  };
  return {channel(0), channel(2.0F / 3), channel(1.0F / 3)};
}

Colour any_colour(Random& random, float most_saturation, float least_value, float most_value) {
  const float hue = random.uniform(), saturation = random.uniform(0, most_saturation);
  return from_hsv(hue, saturation, random.uniform(least_value, most_value));
}

Texture mottled(Random& random, Colour colour, float roughness) {
  return Texture(
      [&, grain = make_grain(random.bits())](float u, float v) { return colour * (1 + roughness * grain(u, v)); });
}

Texture tiled(Random& random, Colour colour, const Tiling& tiling) {
  const uint64_t key = random.bits();
  return Texture([&, grain = make_grain(key)](float u, float v) {
    const auto across = static_cast<float>(tiling.across), down = static_cast<float>(tiling.down);
    const auto row = static_cast<int>(v * down);
    const float x = u * across + static_cast<float>(row % 2) * tiling.stagger;
    const bool joint = fraction(x) < across / Texture::side || fraction(v * down) < down / Texture::side;
    const float own = tiling.variation * (2 * hashed(key, static_cast<int>(x) % tiling.across, row) - 1);
    return colour * (joint ? tiling.joint : 1 + own + 0.04F * grain(u, v));
  });
}

Texture wood(Random& random) {
  const float hue = random.uniform(0.05F, 0.1F), saturation = random.uniform(0.35F, 0.65F);
  const Colour colour = from_hsv(hue, saturation, random.uniform(0.4F, 0.8F));
  const uint64_t key = random.bits();
  return Texture([&, fibres = Noise(key, 40, 2), patches = Noise(key + 1, 7, 3)](float u, float v) {
    return colour * (1 + 0.12F * fibres(u, v) + 0.06F * patches(u, v));
  });
}

Texture book_shelves(Random& random) {
  const Colour board = any_colour(random, 0.3F, 0.4F, 0.9F);
  return Texture([&, key = random.bits()](float u, float v) {
    constexpr float shelves = 5, books = 18;
    const float height = fraction(v * shelves);
    if (height < 0.1F || u < 0.04F || u > 0.96F) return board;
    const auto book = [&](int trait) {
      return hashed(key + trait, static_cast<int>(u * books), static_cast<int>(v * shelves));
    };
    const bool there = book(0) > 0.15F && height < 0.6F + 0.3F * book(1);
    return there ? from_hsv(book(2), 0.2F + 0.5F * book(3), 0.35F + 0.5F * book(4)) : board * 0.25F;
  });
}

Texture poster(Random& random) {
  const float hue = random.uniform();
  return Texture([&, shapes = Noise(random.bits(), 3, 3)](float u, float v) {
    const float margin = std::min({u, v, 1 - u, 1 - v});
    if (margin < 0.1F) return Colour{1, 1, 1} * (margin < 0.03F ? 0.15F : 0.92F);
    const float band = std::floor(3 * shapes(u, v));
    return from_hsv(hue + 0.11F * band, 0.6F, 0.75F + 0.07F * band);
  });
}

}  // namespace tercel::sim
