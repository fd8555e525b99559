#pragma once

#include "data/sim/corridor/palette.h"
#include "data/sim/world.h"

// Each adds meshes and a solid. `spot` is on the floor, square to the plan's axes, with its back to a wall.

namespace tercel::sim {

// The most that any of these takes along its wall.
inline constexpr float furniture_width = 1.3F;

// Something taller than a drone flies, that stands out by `depth`: shelves, lockers, boxes, a plant or a pillar.
void add_obstacle(World& world, const Palette& palette, const Frame& spot, float depth, Random& random);
// A bench or a table, which a drone flies over.
void add_low_furniture(World& world, const Palette& palette, const Frame& spot, float depth, Random& random);

// These lie flat on the wall, and need no solid.
void add_door(World& world, const Palette& palette, const Frame& spot);
void add_poster(World& world, const Palette& palette, const Frame& spot, Random& random);

}  // namespace tercel::sim
