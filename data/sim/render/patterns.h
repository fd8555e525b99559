#pragma once

#include "core/base/random.h"
#include "data/sim/render/texture.h"

// Procedural textures. Each repeats without a seam, and varies with `random`.

namespace tercel::sim {

// Each from 0 to 1.
Colour from_hsv(float hue, float saturation, float value);
Colour any_colour(Random& random, float most_saturation, float least_value, float most_value);

// Paint, carpet or cloth: one colour, mottled by `roughness`.
Texture mottled(Random& random, Colour colour, float roughness);
// `across` by `down` tiles. Odd rows shift by `stagger` of a tile, which makes bricks and planks.
struct Tiling {
  int across = 2, down = 2;
  float stagger = 0;
  float variation = 0.05F;  // of brightness, from tile to tile
  float joint = 0.7F;       // the brightness between them
};
Texture tiled(Random& random, Colour colour, const Tiling& tiling);
Texture wood(Random& random);
Texture book_shelves(Random& random);
// A framed abstract picture.
Texture poster(Random& random);

}  // namespace tercel::sim
