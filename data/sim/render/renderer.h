#pragma once

#include <span>

#include "data/image/lens.h"
#include "data/sim/render/scene.h"

namespace tercel::sim {

// Draws textured, lit triangles for every world. It first finds the nearest triangle at each pixel and then shades
// each pixel once. Use one for each thread.
class Renderer {
 public:
  explicit Renderer(const Lens& lens);

  // The camera looks along `eye.forward`.
  void render(const Scene& scene, std::span<const Mesh> moving, const Frame& eye);

  const Lens& lens() const { return lens_; }
  const Image& colour() const { return colour_; }
  // Along the camera's axis; infinite where there is nothing.
  float depth(int x, int y) const { return 1 / nearness_[y * lens_.width + x]; }
  Category category(int x, int y) const;

 private:
  // A value that is linear in the pixel's position.
  struct Plane {
    float per_x, per_y, offset;
    float at(float x, float y) const { return per_x * x + per_y * y + offset; }
  };
  // A triangle on the screen. Divided by depth, as these are, its values are linear there.
  struct Facet {
    Plane nearness, u, v, shade;
    const Material* material;  // only while `render` runs
    Category category;
  };

  bool may_see(const Mesh& mesh, const Frame& eye) const;
  void draw(const std::array<Vertex, 3>& triangle, const Material& material, const Frame& eye);
  bool fill_rows(const std::array<Plane, 3>& edges, const Plane& nearness, int top, int bottom);
  void shade_run(const Scene& scene, const Frame& eye, const Facet& facet, int y, int first, int last);

  Lens lens_;
  float focal_length_, middle_x_, middle_y_;
  Image colour_;
  std::vector<float> nearness_;  // 1 / depth
  std::vector<int32_t> facet_at_;
  std::vector<Facet> facets_;
};

}  // namespace tercel::sim
