#include "data/sim/render/renderer.h"

#include "data/sim/camera.h"
#include "data/sim/corridor/corridor.h"
#include "tests/support/support.h"

namespace tercel::sim {
namespace {

Material glowing(Texture texture, Category category) {
  return {std::make_shared<Texture>(std::move(texture)), category, 0, {1, 1, 1}, Material::Lighting::glowing};
}

// The nearest front face along a ray, by Moller and Trumbore's method over every triangle.
std::pair<float, Category> trace(const std::vector<Mesh>& meshes, Vec3 from, Vec3 ray) {
  std::pair<float, Category> nearest{INFINITY, Category::nothing};
  for (const Mesh& mesh : meshes) {
    for (const auto& corners : mesh.triangles()) {
      const Vec3 first = corners[1].position - corners[0].position, second = corners[2].position - corners[0].position;
      const Vec3 offset = from - corners[0].position, p = cross(ray, second), q = cross(offset, first);
      const float area = dot(first, p);
      if (area <= 0) continue;
      const float u = dot(offset, p) / area, v = dot(ray, q) / area, distance = dot(second, q) / area;
      if (u >= 0 && v >= 0 && u + v <= 1 && distance > 0 && distance < nearest.first)
        nearest = {distance, mesh.material().category};
    }
  }
  return nearest;
}

TEST(Renderer, DepthAndCategoryMatchARayTracer) {
  Random random(1);
  int checked = 0, wrong = 0;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const Corridor corridor(seed);
    const Lens lens = lens_named(lens_names()[seed % 2]);
    const Passage& passage = corridor.plan.passages[0];
    const Vec3 way = passage.to - passage.from;
    const Frame eye = Frame::at(passage.from + Vec3{0, 0, 1.2F}, std::atan2(way.y, way.x) + 0.2F, 0.1F, -0.15F);
    std::vector<Mesh> meshes = corridor.world.moving_meshes();
    Renderer renderer(lens);
    renderer.render(corridor.world.scene, meshes, eye);
    meshes.append_range(corridor.world.scene.meshes);
    for (int i = 0; i < 150; ++i, ++checked) {
      const auto x = static_cast<int>(random.integer(0, lens.width - 1)),
                 y = static_cast<int>(random.integer(0, lens.height - 1));
      const Vec3 ray =
          eye.forward + (eye.left * (lens.width / 2.0F - x - 0.5F) + eye.up * (lens.height / 2.0F - y - 0.5F)) *
                            (1 / lens.focal_length());
      const auto [depth, category] = trace(meshes, eye.origin, ray);
      wrong += !(std::abs(renderer.depth(x, y) - depth) < 1e-3F * depth) || renderer.category(x, y) != category;
    }
  }
  // A ray within a hundredth of a pixel of an edge may fall on either side.
  EXPECT_LE(wrong, checked / 100);
}

TEST(Renderer, IndoorsHasNoCracks) {
  const Corridor corridor(7);
  Renderer renderer(lens_named("bebop"));
  Random random(2);
  for (const Passage& passage : corridor.plan.passages) {
    renderer.render(corridor.world.scene, {},
                    Frame::at(passage.to + Vec3{0, 0, 1}, random.uniform(-pi, pi), 0.05F, 0.03F));
    int holes = 0;
    for (int i = 0; i < 240 * 135; ++i) holes += renderer.category(i % 240, i / 240) == Category::nothing;
    EXPECT_EQ(holes, 0);
  }
}

TEST(Renderer, TexturesLieInPerspective) {
  Scene scene{.background = {0, 0, 1}};
  const Texture halves([](float u, float) { return u < 0.5F ? Colour{1, 0, 0} : Colour{0, 1, 0}; });
  // A wall on the left from 1 m to 5 m ahead. Its middle, 3 m ahead, is a third of the way from the centre to the edge.
  scene.meshes.emplace_back(glowing(halves, Category::wall)).quad({Vec3{1, 1, -1}, {5, 1, -1}, {5, 1, 1}, {1, 1, 1}});
  Renderer renderer({120, 60, radians(90)});
  renderer.render(scene, {}, {});
  const auto pixel = [&](int x) {
    return std::vector<int>(renderer.colour().at(x, 30), renderer.colour().at(x, 30) + 3);
  };
  EXPECT_THAT(pixel(38), testing::ElementsAre(255, 0, 0));
  EXPECT_THAT(pixel(41), testing::ElementsAre(0, 255, 0));
  EXPECT_THAT(pixel(60), testing::ElementsAre(0, 0, 255));
  EXPECT_EQ(renderer.depth(60, 30), INFINITY);
}

TEST(Renderer, FarStripesBlendInsteadOfShimmering) {
  Scene scene;
  const Texture stripes(
      [](float u, float) { return Colour{1, 1, 1} * static_cast<float>(static_cast<int>(u * 64) % 2); });
  scene.meshes.emplace_back(glowing(stripes, Category::wall))
      .quad({Vec3{9, 1, -1}, {9, -1, -1}, {9, -1, 1}, {9, 1, 1}});
  Renderer renderer({120, 60, radians(90)});
  renderer.render(scene, {}, {});
  for (int x = 55; x < 65; ++x) EXPECT_NEAR(renderer.colour().at(x, 30)[0], 128, 2);
}

}  // namespace
}  // namespace tercel::sim
