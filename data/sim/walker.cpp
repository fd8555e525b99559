#include "data/sim/walker.h"

#include "data/sim/render/patterns.h"

namespace tercel::sim {

Walker::Walker(std::vector<Vec3> route, const std::shared_ptr<const Texture>& cloth, Random& random)
    : route_(std::move(route)),
      next_(random.integer(1, std::ssize(route_) - 1)),
      speed_(random.uniform(0.7F, 1.3F)),
      height_(random.uniform(1.6F, 1.9F)) {
  position_ = route_[next_ - 1] + (route_[next_] - route_[next_ - 1]) * random.uniform(0, 0.9F);
  const auto dyed = [&](Colour tint) { return Material{.texture = cloth, .category = Category::person, .tint = tint}; };
  const float tone = random.uniform();
  skin_ = dyed(from_hsv(0.06F, 0.55F - 0.25F * tone, 0.4F + 0.55F * tone));
  hair_ = dyed(from_hsv(0.08F, 0.5F, random.uniform(0.08F, 0.5F)));
  shirt_ = dyed(any_colour(random, 0.85F, 0.3F, 0.95F));
  trousers_ = dyed(any_colour(random, 0.5F, 0.12F, 0.5F));
  if (random.chance(0.5F)) turn_round();
}

void Walker::turn_round() {
  std::ranges::reverse(route_);
  next_ = route_.size() - next_;
}

void Walker::step(float seconds, std::optional<Vec3> drone) {
  constexpr float shy_distance = 1, patience = 2;
  if (drone) {
    const Vec3 offset{drone->x - position_.x, drone->y - position_.y};
    if (length(offset) < shy_distance && dot(offset, route_[next_] - position_) > 0) {
      waited_ += seconds;
      if (waited_ < patience) return;
      waited_ = 0;
      return turn_round();
    }
  }
  float stride = speed_ * seconds;
  walked_ += stride;
  while (stride >= length(route_[next_] - position_)) {
    stride -= length(route_[next_] - position_);
    position_ = route_[next_];
    if (next_ + 1 == route_.size()) {
      turn_round();
    } else {
      ++next_;
    }
  }
  position_ = position_ + unit(route_[next_] - position_) * stride;
}

void Walker::add_meshes(std::vector<Mesh>& meshes) const {
  const Vec3 way = route_[next_] - route_[next_ - 1];
  const float yaw = std::atan2(way.y, way.x);
  const Frame body = Frame::at(position_, yaw);
  const float hips = 0.5F * height_, shoulders = height_ - 0.3F;
  const float swing = 0.4F * std::sin(walked_ * 2 * pi / 1.4F);
  const Frame head = Frame::at(body.to_world({0.01F, 0, shoulders}), yaw);
  Mesh skin(skin_), hair(hair_), shirt(shirt_), trousers(trousers_);

  Frame torso = body;
  torso.forward = torso.forward * 0.65F;
  shirt.lathe(torso,
              {{0.17F, hips - 0.05F}, {0.16F, hips + 0.2F}, {0.2F, shoulders - 0.07F}, {0.05F, shoulders + 0.02F}}, 8);
  skin.lathe(head, {{0.045F, 0}, {0.045F, 0.06F}, {0.085F, 0.11F}, {0.095F, 0.19F}, {0.06F, 0.26F}}, 8);
  hair.lathe(Frame::at(head.to_world({-0.01F, 0, 0.18F}), yaw, 0.5F), {{0.102F, -0.01F}, {0.09F, 0.07F}, {0, 0.12F}},
             8);
  for (const float side : {-1.0F, 1.0F}) {
    const Frame leg = Frame::at(body.to_world({0, 0.085F * side, hips}), yaw, side * swing);
    trousers.lathe(leg, {{0.05F, 0.06F - hips}, {0.065F, -0.5F * hips}, {0.09F, 0}}, 6);
    hair.box(leg, {-0.06F, -0.045F, -hips}, {0.17F, 0.045F, 0.07F - hips});
    const Frame arm = Frame::at(body.to_world({0, 0.205F * side, shoulders - 0.06F}), yaw, -side * swing);
    shirt.lathe(arm, {{0.038F, -0.52F}, {0.052F, -0.03F}, {0, 0.03F}}, 6);
    skin.lathe(arm, {{0, -0.66F}, {0.037F, -0.6F}, {0.03F, -0.52F}}, 6);
  }
  for (Mesh* mesh : {&skin, &hair, &shirt, &trousers}) meshes.push_back(std::move(*mesh));
}

}  // namespace tercel::sim
