#include "data/sim/corridor/furniture.h"

#include "data/sim/render/patterns.h"

namespace tercel::sim {
namespace {

Mesh& new_mesh(World& world, const Material& material) { return world.scene.meshes.emplace_back(material); }

// The solid of a box that stands out from the spot by size.x.
void add_block(World& world, const Frame& spot, Vec3 size) {
  const Vec3 half = spot.forward * (size.x / 2) + spot.left * (size.y / 2);
  world.solids.push_back(
      {spot.to_world({size.x / 2, 0, 0}), std::abs(half.x), std::abs(half.y), 0, size.z, Category::furniture});
}

Frame add_column(World& world, const Frame& spot, float depth, float radius, float height) {
  const Vec3 centre = spot.to_world({depth - radius, 0, 0});
  world.solids.push_back({.centre = centre, .rounding = radius, .height = height, .category = Category::furniture});
  return {centre};
}

// A rectangle that faces the way the spot does, `out` from it.
void add_panel(World& world, const Material& material, const Frame& spot, float out, float width, float bottom,
               float top) {
  const auto corner = [&](float side, float height) { return spot.to_world({out, side * width / 2, height}); };
  new_mesh(world, material).quad({corner(-1, bottom), corner(1, bottom), corner(1, top), corner(-1, top)});
}

void add_cupboard(World& world, const Material& body, const Material& front, const Frame& spot, Vec3 size) {
  new_mesh(world, body).box(spot, {0, -size.y / 2, 0}, {size.x - 0.01F, size.y / 2, size.z});
  add_panel(world, front, spot, size.x, size.y, 0.06F, size.z);
  add_block(world, spot, size);
}

void add_boxes(World& world, const Palette& palette, const Frame& spot, Vec3 size, Random& random) {
  constexpr int count = 4;
  for (int i = 0; i < count; ++i) {
    Material card = palette.cardboard;
    card.tint = card.tint * random.uniform(0.8F, 1.15F);
    const float inset = random.uniform(0, 0.04F), bottom = size.z * static_cast<float>(i) / count;
    new_mesh(world, card)
        .box(spot, {0, inset - size.y / 2, bottom}, {size.x - inset, size.y / 2 - inset, bottom + size.z / count});
  }
  add_block(world, spot, size);
}

void add_plant(World& world, const Palette& palette, const Frame& spot, Vec3 size, Random& random) {
  const float radius = std::min(size.x / 2, 0.35F);
  const Frame frame = add_column(world, spot, size.x, radius, size.z);
  new_mesh(world, palette.painted(any_colour(random, 0.5F, 0.25F, 0.9F)))
      .lathe(frame, {{0.55F * radius, 0}, {0.8F * radius, 0.4F}, {0, 0.4F}});
  new_mesh(world, palette.timber).lathe(frame, {{0.03F, 0.4F}, {0.025F, 0.7F}}, 5);
  new_mesh(world, palette.leaves)
      .lathe(frame, {{0, 0.6F},
                     {0.8F * radius, 0.72F},
                     {radius, 1},
                     {0.92F * radius, 1.4F},
                     {0.6F * radius, size.z - 0.15F},
                     {0, size.z}});
}

}  // namespace

void add_obstacle(World& world, const Palette& palette, const Frame& spot, float depth, Random& random) {
  const Vec3 size{depth, random.uniform(0.6F, furniture_width), random.uniform(1.75F, 2.1F)};
  switch (random.integer(0, 4)) {
    case 0: return add_cupboard(world, palette.timber, palette.books, spot, size);
    case 1: {
      Material doors = palette.lockers;
      doors.tint = any_colour(random, 0.7F, 0.35F, 0.95F);
      return add_cupboard(world, palette.painted(doors.tint * 0.9F), doors, spot, size);
    }
    case 2: return add_boxes(world, palette, spot, {size.x, size.y * 0.6F, size.z}, random);
    case 3: return add_plant(world, palette, spot, size, random);
    default: {
      const float radius = std::min(depth / 2, random.uniform(0.16F, 0.26F));
      const Frame frame = add_column(world, spot, depth, radius, world.size.z);
      new_mesh(world, palette.painted(any_colour(random, 0.5F, 0.4F, 0.95F)))
          .lathe(frame, {{radius, 0}, {radius, world.size.z}}, 12);
    }
  }
}

void add_low_furniture(World& world, const Palette& palette, const Frame& spot, float depth, Random& random) {
  const Vec3 size{depth, random.uniform(0.9F, furniture_width), random.uniform(0.42F, 0.7F)};
  new_mesh(world, palette.timber).box(spot, {0, -size.y / 2, size.z - 0.05F}, {size.x, size.y / 2, size.z});
  Mesh& legs = new_mesh(world, palette.painted({0.2F, 0.2F, 0.22F}));
  for (const float x : {0.03F, size.x - 0.07F}) {
    for (const float y : {0.05F - size.y / 2, size.y / 2 - 0.09F})
      legs.box(spot, {x, y, 0}, {x + 0.04F, y + 0.04F, size.z - 0.05F});
  }
  add_block(world, spot, size);
}

void add_door(World& world, const Palette& palette, const Frame& spot) {
  Material trim = palette.skirting;
  trim.category = Category::door;
  add_panel(world, trim, spot, 0.015F, 1.04F, 0, 2.12F);
  add_panel(world, palette.door, spot, 0.025F, 0.9F, 0.01F, 2.05F);
  new_mesh(world, palette.painted({0.8F, 0.8F, 0.82F}, Category::door))
      .box(spot, {0.025F, 0.26F, 1}, {0.05F, 0.39F, 1.03F});
}

void add_poster(World& world, const Palette& palette, const Frame& spot, Random& random) {
  const float width = random.uniform(0.5F, 1.2F), height = random.uniform(0.5F, 0.9F);
  const Material& picture = palette.posters[random.integer(0, std::ssize(palette.posters) - 1)];
  add_panel(world, picture, spot, 0.01F, width, 1.55F - height / 2, 1.55F + height / 2);
}

}  // namespace tercel::sim
