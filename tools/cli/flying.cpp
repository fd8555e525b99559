#include "tools/cli/flying.h"

#include <nlohmann/json.hpp>

#include "tools/cli/console.h"
#include "tools/cli/interrupt.h"

namespace tercel::cli {

std::vector<Episode> fly_with_progress(const Mission& mission, const Model* model, EpisodeOptions options) {
  ProgressBar bar("flying");
  bar.update(0, options.count);
  options.progress = [&](int done) {
    // In real time Ctrl-C is the pilot's order to land, and what was flown is still reported.
    if (interrupted() && !options.real_time) throw Interrupted("stopped after {} of {} flights", done, options.count);
    bar.update(done, options.count);
  };
  std::vector<Episode> episodes = fly_episodes(mission, model, options);
  for (const Episode& episode : episodes) {
    if (!episode.recording_failure.empty()) note("the recording ended early: " + episode.recording_failure);
  }
  return episodes;
}

Json episodes_json(const Mission& mission, const std::vector<Episode>& episodes) {
  Json list = Json::array();
  for (const Episode& episode : episodes) {
    list.push_back({{"seconds", episode.track.seconds},
                    {"distance_m", episode.track.distance},
                    {"cells", episode.track.cells.size()},
                    {"collided", episode.collided()},
                    {"success", episode.success},
                    {"outcome", episode.outcome(mission.rehearsal)}});
    if (!episode.recording.empty()) list.back()["recording"] = episode.recording.string();
  }
  return list;
}

std::string episodes_summary(const std::vector<Episode>& episodes) {
  double seconds = 0;
  for (const Episode& episode : episodes) seconds += episode.track.seconds;
  const auto collisions = std::ranges::count_if(episodes, &Episode::collided);
  return fmt::format("{} of {} simulated flights succeeded, and {} collided in {:.0f} s of flying.\n",
                     std::ranges::count_if(episodes, &Episode::success), episodes.size(), collisions, seconds);
}

}  // namespace tercel::cli
