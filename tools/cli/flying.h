#pragma once

#include "core/base/json.h"
#include "deploy/simulated/episode.h"

// What `fly` and `demo` share.

namespace tercel::cli {

// With a progress bar, and a note for each recording that ended early.
std::vector<Episode> fly_with_progress(const Mission& mission, const Model* model, EpisodeOptions options);
Json episodes_json(const Mission& mission, const std::vector<Episode>& episodes);
// "37 of 40 simulated flights..."
std::string episodes_summary(const std::vector<Episode>& episodes);

}  // namespace tercel::cli
