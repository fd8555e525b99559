#pragma once

#include "core/base/random.h"
#include "data/sim/render/scene.h"

namespace tercel::sim {

// A user's own pictures, to cover surfaces with.
using Photos = std::vector<std::shared_ptr<const Texture>>;

// The materials of one building.
struct Palette {
  // A photo, where there are any, takes the place of each large surface half of the time.
  Palette(Random random, const Photos& photos);

  // Nearly white, to be tinted.
  Material painted(Colour tint, Category category = Category::furniture) const { return {plain, category, 1, tint}; }

  std::shared_ptr<const Texture> plain;
  Material floor, ceiling, wall, accent_wall, skirting, door, lamp;
  Material timber, books, lockers, cardboard, leaves;
  std::vector<Material> posters;
};

}  // namespace tercel::sim
