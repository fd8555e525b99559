#include "deploy/simulated/episode.h"

#include "core/base/threads.h"
#include "data/image/draw.h"
#include "data/image/listing.h"
#include "deploy/flight/recorder.h"

namespace tercel {
namespace {

constexpr size_t film_frames = 200;

// A bar for each output, side by side: a probability fills it, green above a half and red below; a number from -1 to 1
// grows from its middle.
Image annotated(const Moment& moment, const std::vector<Need>& needs) {
  Image image(moment.frame);
  for (int i = 0, count = static_cast<int>(needs.size()); i < count; ++i) {
    const int left = image.width() * i / count + 4, right = image.width() * (i + 1) / count - 4,
              bottom = image.height() - 4;
    const bool probability = needs[i].type == Head::Type::binary;
    const float output = std::isfinite(moment.outputs[i]) ? std::clamp(moment.outputs[i], -1.0F, 1.0F) : 0;
    const int from = probability ? left : (left + right) / 2;
    const int to = from + static_cast<int>(output * static_cast<float>(right - from));
    const Rgb colour = !probability ? Rgb{70, 140, 240} : output > 0.5F ? Rgb{50, 210, 100} : Rgb{240, 70, 60};
    fill_box(image, left - 1, bottom - 7, right + 1, bottom + 1, {20, 20, 20});
    fill_box(image, std::min(from, to), bottom - 6, std::max(from, to) + 2, bottom, colour);
  }
  return image;
}

// Everything that one flight needs, made before any takes off.
struct Flight {
  Flight(const Mission& mission, const Model* model, const EpisodeOptions& options, int index, uint64_t world)
      : episode{.seed = Random(options.seed).fork("episode").fork(world).bits()},
        link(mission, episode.seed),
        autopilot(mission.policy_name() == "expert" ? link.expert(mission.speed(), mission.yaw_rate())
                                                    : mission.make_policy(episode.seed),
                  model, {.threads = options.count == 1 ? options.threads : 1}),
        films(options.film && index == 0) {
    if (!options.record.empty()) recorder.emplace(options.record, autopilot.needs(), !options.real_time);
  }

  void run(const Mission& mission, const EpisodeOptions& options) {
    double next_film_time = 0;
    const auto on_moment = [&](const Moment& moment) {
      if (recorder) recorder->add(moment);
      if (!films || moment.order.kind != Order::Kind::move || moment.time < next_film_time ||
          episode.film.size() == film_frames)
        return;
      episode.film.push_back(annotated(moment, autopilot.needs()));
      next_film_time = moment.time + 0.9 * film_frame_seconds;
    };
    episode.ended_by = fly(link, autopilot, mission.limits,
                           options.real_time ? real_pace() : stepped_pace(mission.rehearsal.decision_seconds),
                           {options.pilot, on_moment, options.on_state, films || recorder});
    episode.track = link.track();
    episode.success = episode.outcome(mission.rehearsal) == "success";
    if (!recorder) return;
    episode.recording = recorder->folder();
    episode.recording_failure = recorder->finish();
  }

  Episode episode;
  SimLink link;
  Autopilot autopilot;
  bool films;
  std::optional<Recorder> recorder;
};

}  // namespace

std::string Episode::outcome(const Rehearsal& rehearsal) const {
  if (collided())
    return track.hit == sim::Category::person ? "hit a person"
           : track.hit == sim::Category::wall ? "hit a wall"
                                              : "hit furniture";
  if (ended_by != Fault::time_limit) return std::string("landed early: ") + to_string(ended_by);
  if (track.distance < rehearsal.least_speed * track.seconds) return "too slow";
  return std::ssize(track.cells) < rehearsal.least_cells ? "too few cells" : "success";
}

std::vector<Episode> fly_episodes(const Mission& mission, const Model* model, const EpisodeOptions& options) {
  if (model) mission.expect_fit(*model);
  std::vector<Episode> episodes;
  const int together = options.real_time ? 1 : 2 * options.threads;
  // Recorded twice, one flight could end up in both training and validation.
  const size_t recorded = fs::is_directory(options.record) ? list_folders(options.record).size() : 0;
  while (std::ssize(episodes) < options.count && (episodes.empty() || episodes.back().ended_by != Fault::pilot)) {
    std::deque<Flight> flights;
    for (auto index = static_cast<int>(episodes.size()); index < options.count && std::ssize(flights) < together;
         ++index)
      flights.emplace_back(mission, model, options, index, recorded + index);
    parallel_for(std::ssize(flights), options.threads, [&](int64_t i) { flights[i].run(mission, options); });
    for (Flight& flight : flights) episodes.push_back(std::move(flight.episode));
    if (options.progress) options.progress(static_cast<int>(episodes.size()));
  }
  return episodes;
}

}  // namespace tercel
