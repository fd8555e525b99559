#include <numeric>
#include <set>

#include "data/dataset/summary.h"
#include "data/image/codec.h"
#include "data/image/listing.h"
#include "data/sim/camera.h"
#include "data/sim/corridor/corridor_data.h"
#include "data/sim/free_space.h"
#include "tests/support/support.h"

namespace tercel::sim {
namespace {

using testing::ElementsAre;

constexpr Vec3 flying{0, 0, 1.1F};

// The cells of the plan that something 0.7 m across can reach from the first junction.
std::set<std::pair<int, int>> reachable_cells(const Corridor& corridor) {
  const auto cell_of = [](Vec3 point) {
    return std::pair<int, int>(point.x / FloorPlan::cell, point.y / FloorPlan::cell);
  };
  std::set<std::pair<int, int>> reached;
  std::vector pending{cell_of(corridor.plan.passages[0].from)};
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    const Vec3 point = Vec3{x + 0.5F, y + 0.5F} * FloorPlan::cell;
    if (corridor.world.clearance(point + flying).distance < 0.35F || !reached.insert({x, y}).second) continue;
    if (!corridor.plan.is_open(point)) throw Error("the walls have a gap near {}, {}", point.x, point.y);
    pending.insert(pending.end(), {{x + 1, y}, {x - 1, y}, {x, y + 1}, {x, y - 1}});
  }
  return reached;
}

TEST(Corridor, IsClosedConnectedAndFurnished) {
  float metres = 0;
  int obstacles = 0, rooms = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Corridor corridor(seed, {.walkers = 0});
    const auto reached = reachable_cells(corridor);
    const auto can_reach = [&](Vec3 point) {
      return reached.contains({point.x / FloorPlan::cell, point.y / FloorPlan::cell});
    };
    for (const Passage& passage : corridor.plan.passages) {
      EXPECT_TRUE(passage.width >= 1.5F && passage.width <= 3);
      EXPECT_TRUE(can_reach(passage.from) && can_reach(passage.to)) << seed;
      metres += length(passage.to - passage.from);
    }
    for (const Room& room : corridor.plan.rooms) EXPECT_TRUE(can_reach((room.low + room.high) * 0.5F)) << seed;
    rooms += static_cast<int>(corridor.plan.rooms.size());
    for (const Solid& solid : corridor.world.solids) {
      const auto holds = [&](const Room& room) {
        return solid.centre.x > room.low.x && solid.centre.x < room.high.x && solid.centre.y > room.low.y &&
               solid.centre.y < room.high.y;
      };
      obstacles += solid.category == Category::furniture && std::ranges::none_of(corridor.plan.rooms, holds);
    }
  }
  EXPECT_NEAR(metres / obstacles, 5, 1);
  EXPECT_GT(rooms, 12);
}

TEST(Corridor, WalkersKeepMovingAndClearOfEverythingThatStands) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Corridor busy(seed, {.walkers = 12});
    const Corridor empty(seed, {.walkers = 0});
    ASSERT_EQ(busy.world.solids.size(), empty.world.solids.size());
    float walked = 0;
    for (int step = 0; step < 300; ++step) {
      const Vec3 before = busy.world.walkers[0].position();
      busy.world.step(0.1F);
      walked += length(busy.world.walkers[0].position() - before);
      for (const Walker& walker : busy.world.walkers)
        ASSERT_GT(empty.world.clearance(walker.position()).distance, Walker::radius) << seed;
    }
    EXPECT_GT(walked, 20);
    EXPECT_EQ(busy.world.clearance(busy.world.walkers[0].position() + flying).nearest, Category::person);
  }
}

TEST(FreeSpace, FollowsTheGeometry) {
  const auto parts = [](const Solid& solid, float yaw = 0) {
    const auto room = room_ahead(World{.solids = {solid}}, {0, 0, 1.5F / lane_length}, yaw, lens_named("bebop"));
    return std::array{room[0] >= 1, room[1] >= 1, room[2] >= 1};
  };
  const auto wall = [](float distance) { return Solid{{distance + 0.1F, 0}, 0.1F, 9, 0, 3}; };
  EXPECT_THAT(parts(wall(1)), ElementsAre(false, false, false));
  EXPECT_THAT(parts(wall(1.48F)), ElementsAre(true, false, true));
  EXPECT_THAT(parts(wall(1.52F)), ElementsAre(true, true, true));
  // Facing north, a wall to the east is on the right.
  EXPECT_THAT(parts(wall(0.6F), pi / 2), ElementsAre(true, true, false));
  EXPECT_THAT(parts({.centre = {1, 0.55F}, .rounding = 0.2F, .height = 3}), ElementsAre(false, true, true));
  EXPECT_THAT(parts({.centre = {1, 0}, .rounding = 0.4F, .height = 0.7F}), ElementsAre(true, true, true));

  const auto room = [&](float distance, float height) {
    return room_ahead(World{.solids = {wall(distance)}}, {0, 0, height}, 0, lens_named("bebop"))[1];
  };
  EXPECT_NEAR(room(0.65F, 1), 0.5, 2e-3);
  EXPECT_NEAR(room(1.3F, 2), 0.5, 2e-3) << "the same picture has the same label";
  EXPECT_EQ(room(9, 1), ample_room);
}

TEST(CorridorData, IsADataSetThatRepeatsOnAnyNumberOfThreads) {
  const TempFolder folder;
  const auto write = [&](const char* name, uint64_t seed, int threads) {
    return write_corridor_data(folder / name,
                               {.frames = 190, .seed = seed, .lens = lens_named("tello", 64), .threads = threads});
  };
  const CorridorDataSummary summary = write("a", 1, 1);
  write("b", 1, 2);
  write("c", 2, 2);
  for (const fs::path file : {"labels.csv", "world_0004/29.jpg"}) {
    EXPECT_TRUE(read_file(folder / "a" / file) == read_file(folder / "b" / file));
    EXPECT_FALSE(read_file(folder / "a" / file) == read_file(folder / "c" / file));
  }
  EXPECT_EQ(read_image(folder / "a/world_0000/00.jpg").height(), 48);

  const Dataset dataset = read_dataset({folder / "a"}, {{"centre", LabelSpec::Kind::flag}});
  EXPECT_THAT(summarise_labels(dataset)[0].class_counts, ElementsAre(190 - summary.free[1], summary.free[1]));
  EXPECT_NEAR(summary.free[1] / 190.0, 0.5, 0.2);
  for (const Sample& sample : read_dataset({folder / "a"}, {{"centre"}, {"centre_room"}, {"collision"}}).train) {
    EXPECT_GT((sample.labels[1] - 1) * (2 * sample.labels[0] - 1), -1e-3);
    EXPECT_EQ(sample.labels[2], 1 - sample.labels[0]);
  }
  EXPECT_THAT([&] { write("a", 1, 1); }, RefusedWith("exists already"));
}

TEST(CorridorData, PhotosCoverSurfacesAndMoveNothing) {
  const TempFolder folder;
  EXPECT_THAT([&] { load_photos(folder.path(), 1); }, RefusedWith("holds no"));
  write_file(folder / "photos/inner/black.png", encode_png(Image(20, 10, 1)));
  CorridorDataOptions options{.frames = 80, .lens = lens_named("bebop", 64)};
  write_corridor_data(folder / "plain", options);
  options.photos = load_photos(folder / "photos", 1);
  write_corridor_data(folder / "covered", options);
  EXPECT_EQ(read_file(folder / "plain/labels.csv"), read_file(folder / "covered/labels.csv"));
  const auto brightness = [&](const char* name) {
    double total = 0;
    for (const fs::path& file : list_images_under(folder / name)) {
      const Image image = read_image(file);
      total += std::accumulate(image.pixels().begin(), image.pixels().end(), 0.0);
    }
    return total;
  };
  EXPECT_LT(brightness("covered"), 0.9 * brightness("plain"));
}

}  // namespace
}  // namespace tercel::sim
