#include "data/sim/corridor/corridor.h"

#include "data/sim/corridor/furniture.h"

namespace tercel::sim {
namespace {

constexpr float least_gap = 1;

Frame frame_of(const Passage& passage) {
  const Vec3 way = unit(passage.to - passage.from);
  return {passage.from, way, {-way.y, way.x, 0}, {0, 0, 1}};
}

class Builder {
 public:
  Builder(const FloorPlan& plan, World& world, const Random& random, const Photos& photos)
      : plan_(plan), world_(world), random_(random.fork("fittings")), palette_(random.fork("palette"), photos) {
    world_.size = {plan.size.x, plan.size.y, random_.uniform(2.5F, 3.1F)};
    add_shell();
    for (const Passage& passage : plan.passages) furnish(passage);
    for (const Room& room : plan.rooms) furnish(room);
    for (const Wall& wall : plan.walls) decorate(wall);
    add_lights();
  }

  void add_walkers(int count, Random random) {
    random.shuffle(routes_);
    for (int i = 0; i < count; ++i) world_.walkers.emplace_back(routes_[i % routes_.size()], palette_.plain, random);
  }

 private:
  Mesh& new_mesh(const Material& material) { return world_.scene.meshes.emplace_back(material); }

  void add_shell() {
    const auto [width, depth, height] = world_.size;
    const Vec3 up{0, 0, height};
    for (const Wall& wall : plan_.walls) {
      const Frame middle = wall.frame_at(wall.span() / 2);
      const Vec3 out = middle.forward * 0.01F, skirt{0, 0, 0.1F};
      new_mesh(wall.span() > 1 && random_.chance(0.25F) ? palette_.accent_wall : palette_.wall)
          .quad({wall.to, wall.from, wall.from + up, wall.to + up});
      new_mesh(palette_.skirting)
          .quad({wall.to + out, wall.from + out, wall.from + out + skirt, wall.to + out + skirt});
      const Vec3 half = (wall.to - wall.from) * 0.5F + middle.forward * (FloorPlan::cell / 2);
      world_.solids.push_back(
          {middle.to_world({-FloorPlan::cell / 2, 0, 0}), std::abs(half.x), std::abs(half.y), 0, height});
    }
    new_mesh(palette_.floor).quad({Vec3{}, {width, 0, 0}, {width, depth, 0}, {0, depth, 0}});
    new_mesh(palette_.ceiling).quad({up, {0, depth, height}, {width, depth, height}, {width, 0, height}});
  }

  // Whether there is a wall behind the whole of something that stands here, and no doorway close by.
  bool suits_furniture(const Frame& spot) const {
    const auto walled = [&](float side) {
      return !plan_.is_open(spot.to_world({-0.1F, side * (furniture_width / 2 + 0.4F), 0}));
    };
    return walled(-1) && walled(0) && walled(1) &&
           std::ranges::none_of(plan_.doorways, [&](Vec3 door) { return length(door - spot.origin) < 2; });
  }

  // Also plans the route that people take round what it puts there.
  void furnish(const Passage& passage) {
    const Frame line = frame_of(passage);
    const float span = length(passage.to - passage.from);
    std::vector<Vec3> route{passage.from};
    // Far enough from the middle of a junction to leave the widest crossing free.
    constexpr float keep_clear = 2.5F;
    for (float along = keep_clear + random_.uniform(0, 0.4F); along < span - keep_clear;) {
      const float side = random_.chance(0.5F) ? 1 : -1;
      const Frame spot{line.to_world({along, side * passage.width / 2, 0}), line.left * -side, line.forward * side,
                       line.up};
      if (!suits_furniture(spot)) {
        along += 0.2F;
        continue;
      }
      const float depth = random_.uniform(0.4F, std::min(passage.width - least_gap, 0.4F * passage.width));
      add_obstacle(world_, palette_, spot, depth, random_);
      for (const float offset : {-1.0F, 1.0F}) route.push_back(line.to_world({along + offset, -side * depth / 2, 0}));
      along += random_.uniform(2.4F, 3.1F);
    }
    route.push_back(passage.to);
    routes_.push_back(route);
    for (int i = 0, lamps = static_cast<int>(span / 3); i <= lamps; ++i)
      add_lamp(line.to_world({span * static_cast<float>(i) / static_cast<float>(lamps), 0, 0}));
  }

  void furnish(const Room& room) {
    const Vec3 size = room.high - room.low;
    const std::array<Vec3, 4> corners{room.low, room.low + Vec3{size.x, 0}, room.high, room.low + Vec3{0, size.y}};
    for (int i = 0; i < 4; ++i) {
      const Wall wall{corners[i], corners[(i + 1) % 4]};
      for (const float share : {0.32F, 0.68F}) {
        const Frame spot = wall.frame_at(share * wall.span());
        if (!suits_furniture(spot) || random_.chance(0.3F)) continue;
        const float depth = random_.uniform(0.45F, 0.75F);
        (random_.chance(0.6F) ? add_obstacle : add_low_furniture)(world_, palette_, spot, depth, random_);
      }
      add_lamp((corners[i] + room.low + size * 0.5F) * 0.5F);
    }
    add_low_furniture(world_, palette_, {room.low + size * 0.5F - Vec3{0.45F, 0}}, 0.9F, random_);
  }

  void decorate(const Wall& wall) {
    float along = random_.uniform(0.9F, 2.5F);
    while (along < wall.span() - 0.9F) {
      const Frame spot = wall.frame_at(along);
      const auto in_the_way = [&](const Solid& solid) {
        return solid.category == Category::furniture && solid.distance(spot.origin) < 0.7F;
      };
      if (std::ranges::none_of(world_.solids, in_the_way))
        random_.chance(0.5F) ? add_door(world_, palette_, spot) : add_poster(world_, palette_, spot, random_);
      along += random_.uniform(1.6F, 4);
    }
  }

  void add_lamp(Vec3 below) {
    if (std::ranges::any_of(lamps_, [&](Vec3 lamp) { return length(lamp - below) < 1; })) return;
    lamps_.push_back(below);
    new_mesh(palette_.lamp).box({below}, {-0.28F, -0.28F, world_.size.z - 0.03F}, {0.28F, 0.28F, world_.size.z});
  }

  void add_lights() {
    Scene& scene = world_.scene;
    const float ambient = random_.uniform(0.55F, 0.8F), strength = random_.uniform(0.3F, 0.55F),
                warmth = random_.uniform(-0.05F, 0.09F);
    scene.light_colour = {1 + warmth, 1, 1 - warmth};
    scene.light = LightMap(world_.size.x, world_.size.y, [&](Vec3 point) {
      float total = ambient;
      for (const Vec3 lamp : lamps_) {
        const float spread = 1 + dot(point - lamp, point - lamp) / 3;
        total += strength / (spread * spread);
      }
      return total;
    });
    scene.grounded_light = LightMap(world_.size.x, world_.size.y, [&](Vec3 point) {
      const float open = plan_.is_open(point) ? std::clamp(world_.clearance(point).distance / 0.6F, 0.0F, 1.0F) : 0;
      return scene.light.at(point.x, point.y) * (0.68F + 0.32F * open * (2 - open));
    });
  }

  const FloorPlan& plan_;
  World& world_;
  Random random_;
  Palette palette_;
  std::vector<Vec3> lamps_;
  std::vector<std::vector<Vec3>> routes_;
};

}  // namespace

Corridor::Corridor(uint64_t seed, const CorridorOptions& options) : plan(Random(seed).fork("plan")) {
  Builder(plan, world, Random(seed), options.photos).add_walkers(options.walkers, Random(seed).fork("walkers"));
}

}  // namespace tercel::sim
