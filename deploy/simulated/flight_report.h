#pragma once

#include "deploy/simulated/episode.h"

namespace tercel {

// A header, and a row for each episode.
std::vector<std::vector<std::string>> episode_table(const Mission& mission, const std::vector<Episode>& episodes);

// Writes report.html, with the first episodes' maps and the first one's speed and yaw rate; and its film as flight.gif.
void write_flight_report(const fs::path& folder, const Mission& mission, const std::vector<Episode>& episodes);

}  // namespace tercel
