#include "data/sim/render/renderer.h"

#include <cstring>
#include <utility>

#include "core/base/error.h"

namespace tercel::sim {
namespace {

constexpr int32_t no_facet = -1;
constexpr int longest_run = Texture::longest_run;

// By value, unlike the standard ones, which keeps loops vectorisable.
float larger(float a, float b) { return a > b ? a : b; }
float within(float value, float low, float high) { return larger(value < high ? value : high, low); }

int to_byte(float value) { return static_cast<int>(value < 255 ? value : 255); }

}  // namespace

Renderer::Renderer(const Lens& lens)
    : lens_(lens),
      focal_length_(lens.focal_length()),
      middle_x_(static_cast<float>(lens.width - 1) / 2),
      middle_y_(static_cast<float>(lens.height - 1) / 2),
      colour_(lens.width, lens.height, 3),
      nearness_(static_cast<size_t>(lens.width) * lens.height),
      facet_at_(nearness_.size(), no_facet) {
  if (!(lens.field_of_view > 0 && lens.field_of_view < pi))
    throw InputError("a lens must see between 0 and 180 degrees");
}

Category Renderer::category(int x, int y) const {
  const int32_t facet = facet_at_[y * lens_.width + x];
  return facet == no_facet ? Category::nothing : facets_[facet].category;
}

void Renderer::render(const Scene& scene, std::span<const Mesh> moving, const Frame& eye) {
  std::ranges::fill(nearness_, 0);
  std::ranges::fill(facet_at_, no_facet);
  facets_.clear();
  for (const std::span<const Mesh> meshes : {std::span(scene.meshes), moving}) {
    for (const Mesh& mesh : meshes) {
      if (!may_see(mesh, eye)) continue;
      for (const auto& triangle : mesh.triangles()) draw(triangle, mesh.material(), eye);
    }
  }

  const Colour background = scene.background * 255;
  for (int y = 0; y < lens_.height; ++y) {
    const int32_t* row = &facet_at_[y * lens_.width];
    for (int first = 0, last = 0; first < lens_.width; first = last) {
      while (last < std::min(lens_.width, first + longest_run) && row[last] == row[first]) ++last;
      if (row[first] != no_facet) {
        shade_run(scene, eye, facets_[row[first]], y, first, last);
        continue;
      }
      for (int x = first; x < last; ++x)
        std::ranges::copy(std::array{to_byte(background.x), to_byte(background.y), to_byte(background.z)},
                          colour_.at(x, y));
    }
  }
}

bool Renderer::may_see(const Mesh& mesh, const Frame& eye) const {
  const Vec3 centre = eye.to_local(mesh.centre());
  const float half_width = middle_x_ + 1;
  const float outside = (std::abs(centre.y) * focal_length_ - centre.x * half_width) /
                        std::sqrt(focal_length_ * focal_length_ + half_width * half_width);
  return outside <= mesh.radius();
}

// A pixel's ray meets the triangle when it is a sum of the three corners with no negative weight. Those weights are
// linear in the pixel, and hold for corners behind the camera too, so nothing is clipped.
void Renderer::draw(const std::array<Vertex, 3>& triangle, const Material& material, const Frame& eye) {
  const std::array<Vec3, 3> corners{eye.to_local(triangle[0].position), eye.to_local(triangle[1].position),
                                    eye.to_local(triangle[2].position)};
  const float volume = dot(corners[0], cross(corners[1] - corners[0], corners[2] - corners[0]));
  const auto in_front = std::ranges::count_if(corners, [](Vec3 corner) { return corner.x > 1e-3F; });
  if (volume > -1e-9F || in_front == 0) return;

  float top = 0, bottom = static_cast<float>(lens_.height - 1);
  if (in_front == 3) {
    const auto row = [&](int i) { return middle_y_ - focal_length_ * corners[i].z / corners[i].x; };
    top = std::max(top, std::min({row(0), row(1), row(2)}));
    bottom = std::min(bottom, std::max({row(0), row(1), row(2)}));
    if (top > bottom) return;
  }

  // The ray of pixel (x, y) is (1, (middle_x - x) / f, (middle_y - y) / f).
  const auto plane_of = [&](Vec3 normal) {
    const Vec3 n = normal * (1 / (volume * focal_length_));
    return Plane{-n.y, -n.z, n.x * focal_length_ + n.y * middle_x_ + n.z * middle_y_};
  };
  const auto opposite = [&](int i) { return cross(corners[(i + 1) % 3], corners[(i + 2) % 3] - corners[(i + 1) % 3]); };
  const std::array<Vec3, 3> sides{opposite(0), opposite(1), opposite(2)};
  const Plane nearness = plane_of(cross(corners[1] - corners[0], corners[2] - corners[0]));
  if (!fill_rows({plane_of(sides[0]), plane_of(sides[1]), plane_of(sides[2])}, nearness, static_cast<int>(top),
                 static_cast<int>(bottom)))
    return;
  const auto interpolated = [&](float Vertex::* value) {
    return plane_of(sides[0] * (triangle[0].*value) + sides[1] * (triangle[1].*value) +
                    sides[2] * (triangle[2].*value));
  };
  facets_.push_back({nearness, interpolated(&Vertex::u), interpolated(&Vertex::v), interpolated(&Vertex::shade),
                     &material, material.category});
}

bool Renderer::fill_rows(const std::array<Plane, 3>& edges, const Plane& nearness, int top, int bottom) {
  // In pixels. Neighbours overlap by this much, so that rounding opens no crack between them.
  constexpr float overlap = 0.01F;
  const auto facet = static_cast<int32_t>(facets_.size());
  std::array<float, 3> margins{}, slopes{};
  for (int i = 0; i < 3; ++i) {
    margins[i] = overlap * (std::abs(edges[i].per_x) + std::abs(edges[i].per_y));
    slopes[i] = -1 / (std::abs(edges[i].per_x) < 1e-20F ? 1e-20F : edges[i].per_x);
  }
  int won = 0;
  for (int y = top; y <= bottom; ++y) {
    float from = 0, to = static_cast<float>(lens_.width - 1);
    for (int i = 0; i < 3; ++i) {
      const float crossing = (edges[i].at(0, static_cast<float>(y)) + margins[i]) * slopes[i];
      if (slopes[i] < 0) from = std::max(from, crossing);
      if (slopes[i] > 0) to = std::min(to, crossing);
    }
    if (from > to) continue;
    float* nearest = &nearness_[y * lens_.width];
    int32_t* facets = &facet_at_[y * lens_.width];
    const float start = nearness.at(0, static_cast<float>(y)), step = nearness.per_x;
    const auto first = static_cast<int>(from), last = static_cast<int>(to);
    for (int x = static_cast<float>(first) < from ? first + 1 : first; x <= last; ++x) {
      const float here = start + step * static_cast<float>(x);
      const int nearer = here > nearest[x] ? -1 : 0;
      facets[x] = (facet & nearer) | (facets[x] & ~nearer);
      nearest[x] = std::max(nearest[x], here);
      won |= nearer;
    }
  }
  return won != 0;
}

void Renderer::shade_run(const Scene& scene, const Frame& eye, const Facet& facet, int y, int first, int last) {
  const Material& material = *facet.material;
  const Texture& texture = *material.texture;
  const LightMap& light = material.lighting == Material::Lighting::grounded ? scene.grounded_light : scene.light;
  const bool glows = material.lighting == Material::Lighting::glowing;
  const Colour tint{material.tint.x * scene.light_colour.x, material.tint.y * scene.light_colour.y,
                    material.tint.z * scene.light_colour.z};
  const auto row = static_cast<float>(y);
  const Vec3 ray_step = eye.left * (-1 / focal_length_);
  const Vec3 first_ray = eye.forward + eye.up * ((middle_y_ - row) / focal_length_) - ray_step * middle_x_;
  const float* nearness = &nearness_[y * lens_.width + first];
  const int count = last - first;

  Texture::Run run;
  run.count = count;
  std::array<float, longest_run> depths, shades{};
  for (int i = 0; i < count; ++i) {
    const auto column = static_cast<float>(first + i);
    const float depth = depths[i] = 1 / nearness[i];
    // Edge-on, a sliver's values can run wild.
    const float u = run.u[i] = within(facet.u.at(column, row) * depth, -1e4F, 1e4F);
    const float v = run.v[i] = within(facet.v.at(column, row) * depth, -1e4F, 1e4F);
    const auto change = [&](const Plane& plane, float value) {
      return larger(std::abs(plane.per_x - value * facet.nearness.per_x),
                    std::abs(plane.per_y - value * facet.nearness.per_y));
    };
    run.stride[i] = larger(change(facet.u, u), change(facet.v, v)) * depth;
    shades[i] = within(facet.shade.at(column, row) * depth, 0, 2);
  }

  // Light changes slowly, so it is looked up every few pixels.
  constexpr int light_step = 4;
  const auto light_at = [&](int i) {
    const Vec3 point = eye.origin + (first_ray + ray_step * static_cast<float>(first + i)) * depths[i];
    return light.at(point.x, point.y);
  };
  float next = light_at(0);
  for (int start = 0; start < count; start += light_step) {
    const float here = std::exchange(next, light_at(std::min(start + light_step, count - 1)));
    for (int i = 0; i < light_step; ++i)
      shades[start + i] *= here + (next - here) * (static_cast<float>(i) / light_step);
  }

  Texture::Texels texels;
  texture.sample(run, texels);
  for (int i = 0; i < count; ++i) {
    const auto lit = [&](int shift, float colour) {
      return to_byte(static_cast<float>(static_cast<int>(texels[i] >> shift & 255)) * (glows ? 1 : shades[i]) * colour)
             << shift;
    };
    texels[i] = lit(0, tint.x) | lit(8, tint.y) | lit(16, tint.z);
  }
  uint8_t* pixel = colour_.at(first, y);
  for (int i = 0; i < count; ++i) std::memcpy(pixel + 3 * i, &texels[i], 3);
}

}  // namespace tercel::sim
