#include "data/sim/corridor/corridor_data.h"

#include "core/base/error.h"
#include "core/base/threads.h"
#include "data/csv/csv_writer.h"
#include "data/image/codec.h"
#include "data/image/listing.h"
#include "data/sim/camera.h"
#include "data/sim/expert.h"
#include "data/sim/free_space.h"

namespace tercel::sim {
namespace {

// Few, because a network learns more from another building than from another view of this one.
constexpr int frames_per_world = 40;

struct WorldData {
  std::string rows;
  std::array<int, 3> free{};
};

WorldData write_world(const fs::path& folder, const CorridorDataOptions& options, int index) {
  Random random = Random(options.seed).fork("corridor data").fork(index);
  Corridor corridor(random.bits(), {.photos = options.photos});
  Camera camera(options.lens, random.fork("camera"));
  const std::string sequence = fmt::format("world_{:04}", index);
  WorldData data;
  for (int frame = 0; frame < std::min(frames_per_world, options.frames - index * frames_per_world); ++frame) {
    corridor.world.step(1.7F);
    const auto [position, yaw] = random_view(corridor, random);
    const float pitch = camera_tilt + radians(2) * random.normal(), roll = radians(2) * random.normal();
    const std::string name = fmt::format("{}/{:02}.jpg", sequence, frame);
    write_file(folder / name, encode_jpeg(camera.capture(corridor.world, Frame::at(position, yaw, pitch, roll))),
               Flush::no);

    std::vector<std::string> cells{name, sequence};
    const std::array<float, 3> room = room_ahead(corridor.world, position, yaw, options.lens);
    for (int part = 0; part < 3; ++part) {
      const bool free = room[part] >= 1;
      cells.emplace_back(free ? "1" : "0");
      data.free[part] += free;
    }
    for (const float factor : room) cells.push_back(fmt::format("{:.3f}", factor));
    // DroNet's two labels.
    const float turn = expert_command(corridor.world, position, yaw, 1).yaw_rate / expert_yaw_rate;
    cells.insert(cells.end(), {fmt::format("{:.3f}", turn), room[1] >= 1 ? "0" : "1"});
    data.rows += csv_line(cells);
  }
  return data;
}

}  // namespace

View random_view(const Corridor& corridor, Random& random) {
  Vec3 position{0, 0, random.uniform(lowest_view, highest_view)};
  do {
    position.x = random.uniform(0, corridor.plan.size.x);
    position.y = random.uniform(0, corridor.plan.size.y);
  } while (!corridor.plan.is_open(position) || corridor.world.clearance(position).distance < 0.25F);
  if (random.chance(0.4F)) return {position, random.uniform(-pi, pi)};
  const auto axis = static_cast<float>(random.integer(0, 3));
  return {position, axis * pi / 2 + radians(15) * random.normal()};
}

CorridorDataSummary write_corridor_data(const fs::path& folder, const CorridorDataOptions& options) {
  expect_empty_folder(folder);
  CorridorDataSummary summary{.worlds = (options.frames + frames_per_world - 1) / frames_per_world};
  std::string labels = csv_line({"image", "sequence", "left", "centre", "right", "left_room", "centre_room",
                                 "right_room", "steering", "collision"});
  const int together = 8 * options.threads;
  for (int first = 0; first < summary.worlds; first += together) {
    std::vector<WorldData> worlds(std::min(together, summary.worlds - first));
    parallel_for(std::ssize(worlds), options.threads,
                 [&](int64_t i) { worlds[i] = write_world(folder, options, first + static_cast<int>(i)); });
    for (const WorldData& world : worlds) {
      labels += world.rows;
      for (int part = 0; part < 3; ++part) summary.free[part] += world.free[part];
    }
    if (options.progress) options.progress(std::min((first + together) * frames_per_world, options.frames));
  }
  write_file(folder / "labels.csv", labels);
  return summary;
}

Photos load_photos(const fs::path& folder, int threads) {
  const std::vector<fs::path> files = list_images_under(folder);
  Photos photos(files.size());
  parallel_for(std::ssize(files), threads,
               [&](int64_t i) { photos[i] = std::make_shared<Texture>(read_image(files[i]).view()); });
  return photos;
}

}  // namespace tercel::sim
