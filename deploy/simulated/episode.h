#pragma once

#include "deploy/flight/loop.h"
#include "deploy/simulated/sim_link.h"

namespace tercel {

struct Episode {
  uint64_t seed = 0;  // of its world
  Track track;
  Fault ended_by = Fault::none;
  bool success = false;
  std::vector<Image> film;  // the start of the flight, with the network's outputs drawn on it
  fs::path recording;
  std::string recording_failure;

  bool collided() const { return track.hit != sim::Category::nothing; }
  // "success", "hit a wall", "too slow", "stale video"...
  std::string outcome(const Rehearsal& rehearsal) const;
};

struct EpisodeOptions {
  int count = 1;
  uint64_t seed = 0;
  int threads = 1;
  fs::path record;
  bool film = false;       // the first episode
  bool real_time = false;  // then they fly one after another
  std::function<std::optional<PilotInput>()> pilot;
  std::function<void(FlightState, Fault)> on_state;
  // Called on the caller's thread.
  std::function<void(int episodes_done)> progress;
};

inline constexpr double film_frame_seconds = 0.1;

// Flies the mission in the simulator, each time in a new world, none of which `tercel sim` ever shows. Unless they are
// in real time, the results depend on the options but for `threads`. A pilot who lands ends them all.
std::vector<Episode> fly_episodes(const Mission& mission, const Model* model, const EpisodeOptions& options);

}  // namespace tercel
