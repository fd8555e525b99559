#include "data/sim/world.h"

namespace tercel::sim {
namespace {

template <class Visit>
void for_each_solid_at(const World& world, float height, const Visit& visit) {
  for (const Solid& solid : world.solids) {
    if (solid.height >= height) visit(solid);
  }
  for (const Walker& walker : world.walkers) {
    if (walker.height() >= height)
      visit(Solid{.centre = walker.position(),
                  .rounding = Walker::radius,
                  .height = walker.height(),
                  .category = Category::person});
  }
}

}  // namespace

void World::step(float seconds, std::optional<Vec3> drone) {
  for (Walker& walker : walkers) walker.step(seconds, drone);
}

std::vector<Mesh> World::moving_meshes() const {
  std::vector<Mesh> meshes;
  for (const Walker& walker : walkers) walker.add_meshes(meshes);
  return meshes;
}

std::vector<Solid> World::solids_near(Vec3 point, float range) const {
  std::vector<Solid> near;
  for_each_solid_at(*this, point.z, [&](const Solid& solid) {
    if (solid.distance(point) <= range) near.push_back(solid);
  });
  return near;
}

Clearance World::clearance(Vec3 point) const {
  Clearance least;
  for_each_solid_at(*this, point.z, [&](const Solid& solid) {
    if (const float distance = solid.distance(point); distance < least.distance) least = {distance, solid.category};
  });
  return least;
}

float cast_ray(const std::vector<Solid>& solids, Vec3 from, float yaw, float range) {
  constexpr float touching = 1e-3F;
  const Vec3 direction = heading(yaw);
  for (float travelled = 0; travelled < range;) {
    float clear = range;
    for (const Solid& solid : solids) clear = std::min(clear, solid.distance(from + direction * travelled));
    if (clear < touching) return travelled;
    travelled += clear;
  }
  return range;
}

}  // namespace tercel::sim
