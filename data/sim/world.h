#pragma once

#include "data/sim/render/scene.h"
#include "data/sim/walker.h"

namespace tercel::sim {

// Something to collide with: an upright prism on the floor. Its plan is a rectangle grown by `rounding`, so a circle
// is one with no size of its own.
struct Solid {
  Vec3 centre;
  float half_x = 0, half_y = 0, rounding = 0;
  float height = 0;
  Category category = Category::wall;

  // Across the floor; zero or less inside.
  float distance(Vec3 point) const {
    const float x = std::max(std::abs(point.x - centre.x) - half_x, 0.0F),
                y = std::max(std::abs(point.y - centre.y) - half_y, 0.0F);
    return std::sqrt(x * x + y * y) - rounding;
  }
};

struct Clearance {
  float distance = INFINITY;
  Category nearest = Category::nothing;
};

// What every simulated place is made of.
struct World {
  Scene scene;
  std::vector<Solid> solids;
  std::vector<Walker> walkers;
  Vec3 size;  // it lies between the origin and this corner

  // `drone` is where walkers will not tread.
  void step(float seconds, std::optional<Vec3> drone = {});
  std::vector<Mesh> moving_meshes() const;

  // The solids, walkers included, that reach the height of `point` and lie within `range` of it.
  std::vector<Solid> solids_near(Vec3 point, float range) const;
  Clearance clearance(Vec3 point) const;
};

// How far a level ray gets, up to `range`.
float cast_ray(const std::vector<Solid>& solids, Vec3 from, float yaw, float range);

}  // namespace tercel::sim
