#include "data/sim/corridor/palette.h"

#include "data/sim/render/patterns.h"

namespace tercel::sim {
namespace {

Material covered(Texture texture, Category category, float repeat) {
  return {std::make_shared<Texture>(std::move(texture)), category, repeat};
}

Material make_floor(Random& random) {
  const float kind = random.uniform();
  if (kind < 0.3F) {
    const Colour timber = from_hsv(0.08F, 0.5F, random.uniform(0.4F, 0.7F));
    return covered(tiled(random, timber, {.across = 1, .down = 8, .stagger = 0.5F, .variation = 0.12F, .joint = 0.65F}),
                   Category::floor, 1.4F);
  }
  const Colour colour = any_colour(random, 0.28F, 0.3F, 0.7F);
  return covered(kind < 0.5F ? mottled(random, colour, 0.15F)
                             : tiled(random, colour, {.across = 3, .down = 3, .variation = 0.08F}),
                 Category::floor, 1.5F);
}

Material make_wall(Random& random, float most_saturation) {
  const float kind = random.uniform();
  const Colour colour = any_colour(random, most_saturation, 0.65F, 0.95F);
  if (kind < 0.2F)
    return covered(tiled(random, colour, {.across = 4, .down = 10, .stagger = 0.5F, .joint = 0.8F}), Category::wall,
                   1.2F);
  if (kind < 0.35F)
    return covered(tiled(random, colour, {.across = 2, .down = 1, .variation = 0.02F}), Category::wall, 2);
  return covered(mottled(random, colour, random.uniform(0.02F, 0.06F)), Category::wall, 1.5F);
}

}  // namespace

Palette::Palette(Random random, const Photos& photos)
    : plain(std::make_shared<Texture>(mottled(random, {0.95F, 0.95F, 0.95F}, 0.05F))) {
  floor = make_floor(random);
  floor.lighting = Material::Lighting::grounded;
  const Colour ceiling_colour = any_colour(random, 0.06F, 0.85F, 1);
  ceiling = covered(tiled(random, ceiling_colour, {.variation = 0.015F, .joint = random.uniform(0.7F, 1)}),
                    Category::ceiling, 1.2F);

  wall = make_wall(random, 0.15F);
  accent_wall = make_wall(random, 0.6F);
  skirting = painted(any_colour(random, 0.3F, 0.15F, 0.6F), Category::wall);
  timber = covered(wood(random), Category::furniture, 1);
  door = random.chance(0.6F) ? timber : painted(any_colour(random, 0.7F, 0.3F, 0.9F));
  door.category = Category::door;
  lamp = {plain, Category::ceiling, 1, {1.3F, 1.3F, 1.3F}, Material::Lighting::glowing};
  books = covered(book_shelves(random), Category::furniture, 0);
  lockers =
      covered(tiled(random, {0.9F, 0.9F, 0.9F}, {.across = 3, .down = 2, .joint = 0.35F}), Category::furniture, 0);
  cardboard =
      covered(tiled(random, {0.72F, 0.56F, 0.38F}, {.across = 2, .down = 1, .joint = 0.6F}), Category::furniture, 0);
  leaves = covered(mottled(random, {0.2F, 0.42F, 0.17F}, 0.8F), Category::furniture, 1);
  for (int i = 0; i < 4; ++i) posters.push_back(covered(poster(random), Category::wall, 0));

  for (Material* surface : {&floor, &wall, &accent_wall, &timber, &posters[0], &posters[1]}) {
    if (!photos.empty() && random.chance(0.5F)) surface->texture = photos[random.integer(0, std::ssize(photos) - 1)];
  }
}

}  // namespace tercel::sim
