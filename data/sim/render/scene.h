#pragma once

#include <algorithm>
#include <memory>

#include "data/sim/render/texture.h"

namespace tercel::sim {

// What a pixel shows.
enum class Category : uint8_t { nothing, floor, wall, ceiling, door, furniture, person };

struct Material {
  enum class Lighting : uint8_t { lit, grounded, glowing };  // `grounded` also takes the shadows at the foot of things

  std::shared_ptr<const Texture> texture;
  Category category = Category::nothing;
  // The metres that the texture covers before it repeats, or 0 to stretch it over each face.
  float repeat = 1;
  Colour tint{1, 1, 1};
  Lighting lighting = Lighting::lit;
};

struct Vertex {
  Vec3 position;
  float u = 0, v = 0;
  float shade = 1;
};

// Triangles of one material, seen from the side on which their corners run counter-clockwise.
class Mesh {
 public:
  explicit Mesh(Material material) : material_(std::move(material)) {}

  // Corners in order, starting at the lower left.
  Mesh& quad(const std::array<Vec3, 4>& corners);
  // `low` and `high` are opposite corners in `frame`.
  Mesh& box(const Frame& frame, Vec3 low, Vec3 high);
  // A surface of revolution about the frame's up axis, through (radius, height) points from the bottom up.
  Mesh& lathe(const Frame& frame, const std::vector<std::array<float, 2>>& profile, int sides = 10);

  const Material& material() const { return material_; }
  const std::vector<std::array<Vertex, 3>>& triangles() const { return triangles_; }
  Vec3 centre() const { return (low_ + high_) * 0.5F; }
  float radius() const { return length(high_ - low_) / 2; }

 private:
  void add(const std::array<Vertex, 4>& corners);

  Material material_;
  std::vector<std::array<Vertex, 3>> triangles_;
  Vec3 low_{INFINITY, INFINITY, INFINITY}, high_{-INFINITY, -INFINITY, -INFINITY};
};

// Brightness over the ground plan, from the origin outwards. Beyond its edge the last value holds.
class LightMap {
 public:
  LightMap() : LightMap(0, 0, [](Vec3) { return 1.0F; }) {}
  LightMap(float width, float depth, const std::function<float(Vec3)>& brightness);

  float at(float x, float y) const {
    const float u = std::min(std::max(x * per_metre, 0.0F), static_cast<float>(columns_ - 2));
    const float v = std::min(std::max(y * per_metre, 0.0F), static_cast<float>(rows_ - 2));
    const auto column = static_cast<int>(u), row = static_cast<int>(v);
    const float* near = &values_[row * columns_ + column];
    const float* far = near + columns_;
    const float s = u - static_cast<float>(column), t = v - static_cast<float>(row);
    const float first = near[0] + s * (near[1] - near[0]);
    return first + t * (far[0] + s * (far[1] - far[0]) - first);
  }

 private:
  static constexpr float per_metre = 4;

  int columns_, rows_;
  std::vector<float> values_;
};

// What stands still, and how it is lit.
struct Scene {
  std::vector<Mesh> meshes;
  LightMap light, grounded_light;
  Colour light_colour{1, 1, 1};
  Colour background;
};

}  // namespace tercel::sim
