#pragma once

#include "core/base/files.h"
#include "data/sim/corridor/corridor.h"
#include "data/sim/render/renderer.h"

namespace tercel::sim {

// The heights at which corridors are flown, and the camera's pitch. Level, it would lose sight of the foot of a wall,
// which is the best sign of distance, while that wall was still 2 m away.
inline constexpr float lowest_view = 1, highest_view = 1.3F;
inline constexpr float camera_tilt = radians(-12);

struct View {
  Vec3 position;
  float yaw;
};

// Anywhere that a drone fits. Most views look roughly along the building's axes, as most of a flight does.
View random_view(const Corridor& corridor, Random& random);

struct CorridorDataOptions {
  int frames = 1;
  uint64_t seed = 0;
  Lens lens;
  Photos photos;
  int threads = 1;
  // Called on the caller's thread.
  std::function<void(int frames_done)> progress;
};

struct CorridorDataSummary {
  int worlds = 0;
  std::array<int, 3> free{};  // frames in which the left, the centre and the right are
};

// Writes views of many corridor worlds, and last of all a labels.csv in which each world is a sequence. The files
// depend on the options but for `threads`. Sets from different seeds share no world.
CorridorDataSummary write_corridor_data(const fs::path& folder, const CorridorDataOptions& options);

// Every image under `folder`. One that cannot be read is an error.
Photos load_photos(const fs::path& folder, int threads);

}  // namespace tercel::sim
