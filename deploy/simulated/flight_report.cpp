#include "deploy/simulated/flight_report.h"

#include "core/base/error.h"
#include "data/image/codec.h"
#include "data/image/draw.h"
#include "data/report/gif.h"
#include "data/report/report.h"

namespace tercel {
namespace {

constexpr size_t maps_shown = 7;

Image draw_map(const Episode& episode) {
  constexpr float scale = 20;  // pixels to the metre
  const sim::Corridor corridor(episode.seed, {.walkers = 0});
  const sim::Vec3 size = corridor.plan.size;
  Image map(static_cast<int>(size.x * scale), static_cast<int>(size.y * scale), 3);
  for (int y = 0; y < map.height(); ++y) {
    for (int x = 0; x < map.width(); ++x) {
      const sim::Vec3 point{(static_cast<float>(x) + 0.5F) / scale, size.y - (static_cast<float>(y) + 0.5F) / scale, 1};
      const bool open = corridor.plan.is_open(point);
      fill_box(map, x, y, x + 1, y + 1,
               !open                                           ? Rgb{70, 78, 92}
               : corridor.world.clearance(point).distance <= 0 ? Rgb{190, 150, 100}
                                                               : Rgb{245, 246, 248});
    }
  }
  const auto mark = [&](sim::Vec3 point, float radius, Rgb colour) {
    fill_disc(map, point.x * scale, (size.y - point.y) * scale, radius, colour);
  };
  const std::vector<Track::Point>& points = episode.track.points;
  for (const Track::Point& point : points) mark(point.position, 1.4F, {50, 120, 235});
  if (points.empty()) return map;
  mark(points.front().position, 5, {40, 180, 90});
  mark(points.back().position, 5, episode.collided() ? Rgb{235, 50, 45} : Rgb{20, 20, 20});
  return map;
}

LinePlot over_time(const Track& track, const std::string& name, const std::string& unit, float Track::Point::* value) {
  Series series{name};
  for (const Track::Point& point : track.points) {
    series.x.push_back(point.time);
    series.y.push_back(point.*value);
  }
  return {"Episode 1: " + name, "seconds", unit, {series}};
}

}  // namespace

std::vector<std::vector<std::string>> episode_table(const Mission& mission, const std::vector<Episode>& episodes) {
  std::vector<std::vector<std::string>> rows{{"episode", "seconds", "metres", "m/s", "cells", "outcome"}};
  for (const Episode& episode : episodes) {
    const Track& track = episode.track;
    rows.push_back({std::to_string(rows.size()), fmt::format("{:.1f}", track.seconds),
                    fmt::format("{:.1f}", track.distance),
                    fmt::format("{:.2f}", track.distance / std::max(track.seconds, 1e-9)),
                    std::to_string(track.cells.size()), episode.outcome(mission.rehearsal)});
  }
  return rows;
}

void write_flight_report(const fs::path& folder, const Mission& mission, const std::vector<Episode>& episodes) {
  Report report("Flight report: " + mission.policy_name() + ", in simulation");
  report.paragraph(
      fmt::format("Success is {:g} s with no collision, at a mean of {:g} m/s or more, through at least {} cells of "
                  "one square metre.",
                  mission.limits.seconds, mission.rehearsal.least_speed, mission.rehearsal.least_cells));
  const auto share = [&](const auto& counted) {
    return fmt::format("{} of {}", std::ranges::count_if(episodes, counted), episodes.size());
  };
  report.highlight("succeeded", share(&Episode::success));
  report.highlight("collided", share(&Episode::collided));

  const Episode& first = episodes.at(0);
  if (!first.film.empty()) {
    const std::string gif = encode_gif(first.film, film_frame_seconds);
    write_file(folder / "flight.gif", gif);
    report.illustration("Episode 1: the camera, with the network's outputs as bars", gif, "image/gif");
  }
  for (size_t i = 0; i < std::min(episodes.size(), maps_shown); ++i) {
    report.illustration(
        fmt::format("Episode {}, from the green dot: {}", i + 1, episodes[i].outcome(mission.rehearsal)),
        encode_png(draw_map(episodes[i])), "image/png");
    if (i > 0) continue;
    report.plot(over_time(first.track, "ground speed", "m/s", &Track::Point::speed));
    report.plot(over_time(first.track, "yaw rate", "rad/s", &Track::Point::yaw_rate));
  }
  report.heading("Episodes");
  const auto rows = episode_table(mission, episodes);
  report.table(rows.front(), {rows.begin() + 1, rows.end()});
  write_file(folder / "report.html", report.html());
}

}  // namespace tercel
