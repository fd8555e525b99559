#include "data/sim/render/scene.h"

namespace tercel::sim {
namespace {

// Light comes from above and a little from one side, so that faces which meet at a corner differ; and less of it
// reaches the foot of a wall.
float shade(Vec3 position, Vec3 normal) {
  const float facing = 0.85F + dot(normal, {0.11F, 0.05F, 0.1F});
  const float height = std::min(position.z / 2.5F, 1.0F);
  return facing * (1 - 0.25F * (1 - height) * (1 - std::abs(normal.z)));
}

}  // namespace

void Mesh::add(const std::array<Vertex, 4>& corners) {
  triangles_.push_back({corners[0], corners[1], corners[2]});
  triangles_.push_back({corners[0], corners[2], corners[3]});
  for (const Vertex& corner : corners) {
    const Vec3 p = corner.position;
    low_ = {std::min(low_.x, p.x), std::min(low_.y, p.y), std::min(low_.z, p.z)};
    high_ = {std::max(high_.x, p.x), std::max(high_.y, p.y), std::max(high_.z, p.z)};
  }
}

Mesh& Mesh::quad(const std::array<Vec3, 4>& corners) {
  const Vec3 across = corners[1] - corners[0], up = corners[3] - corners[0];
  const Vec3 normal = unit(cross(across, up));
  const float u = material_.repeat > 0 ? length(across) / material_.repeat : 1;
  const float v = material_.repeat > 0 ? length(up) / material_.repeat : 1;
  const auto vertex = [&](int i, float at_u, float at_v) {
    return Vertex{corners[i], at_u, at_v, shade(corners[i], normal)};
  };
  add({vertex(0, 0, 0), vertex(1, u, 0), vertex(2, u, v), vertex(3, 0, v)});
  return *this;
}

Mesh& Mesh::box(const Frame& frame, Vec3 low, Vec3 high) {
  // The bits of a corner's number choose its x, y and z.
  const auto corner = [&](int bits) {
    return frame.to_world({bits & 1 ? high.x : low.x, bits & 2 ? high.y : low.y, bits & 4 ? high.z : low.z});
  };
  constexpr int faces[6][4] = {{1, 3, 7, 5}, {2, 0, 4, 6}, {3, 2, 6, 7}, {0, 1, 5, 4}, {4, 5, 7, 6}, {2, 3, 1, 0}};
  for (const auto& face : faces) quad({corner(face[0]), corner(face[1]), corner(face[2]), corner(face[3])});
  return *this;
}

Mesh& Mesh::lathe(const Frame& frame, const std::vector<std::array<float, 2>>& profile, int sides) {
  const auto vertex = [&](int side, size_t point) {
    const auto [radius, height] = profile[point];
    const auto& below = profile[point == 0 ? 0 : point - 1];
    const auto& above = profile[std::min(point + 1, profile.size() - 1)];
    const Vec3 outward = heading(2 * pi * static_cast<float>(side % sides) / static_cast<float>(sides));
    const Vec3 position = frame.to_world(outward * radius + Vec3{0, 0, height});
    const Vec3 normal =
        frame.to_world(unit(outward * (above[1] - below[1]) + Vec3{0, 0, below[0] - above[0]})) - frame.origin;
    return Vertex{position, static_cast<float>(side) / static_cast<float>(sides), height, shade(position, normal)};
  };
  triangles_.reserve(triangles_.size() + 2 * profile.size() * sides);
  std::vector<Vertex> lower(sides + 1), upper(sides + 1);
  for (size_t point = 0; point < profile.size(); ++point) {
    lower.swap(upper);
    for (int side = 0; side <= sides; ++side) upper[side] = vertex(side, point);
    for (int side = 0; point > 0 && side < sides; ++side)
      add({lower[side], lower[side + 1], upper[side + 1], upper[side]});
  }
  return *this;
}

LightMap::LightMap(float width, float depth, const std::function<float(Vec3)>& brightness)
    : columns_(static_cast<int>(width * per_metre) + 3), rows_(static_cast<int>(depth * per_metre) + 3) {
  for (int row = 0; row < rows_; ++row) {
    for (int column = 0; column < columns_; ++column)
      values_.push_back(brightness({static_cast<float>(column) / per_metre, static_cast<float>(row) / per_metre}));
  }
}

}  // namespace tercel::sim
