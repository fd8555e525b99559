#pragma once

#include <optional>

#include "core/base/random.h"
#include "data/sim/render/scene.h"

namespace tercel::sim {

// A person who walks a route, there and back. A drone close ahead makes them wait, and then turn round.
class Walker {
 public:
  static constexpr float radius = 0.25F;

  // `route` has at least two points, no two alike.
  Walker(std::vector<Vec3> route, const std::shared_ptr<const Texture>& cloth, Random& random);

  void step(float seconds, std::optional<Vec3> drone);
  void add_meshes(std::vector<Mesh>& meshes) const;

  Vec3 position() const { return position_; }
  float height() const { return height_; }

 private:
  void turn_round();

  std::vector<Vec3> route_;
  size_t next_;
  Vec3 position_;
  float speed_, height_;
  float walked_ = 0, waited_ = 0;
  Material skin_, hair_, shirt_, trousers_;
};

}  // namespace tercel::sim
