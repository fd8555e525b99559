#include <nlohmann/json.hpp>

#include "deploy/simulated/flight_report.h"
#include "tools/cli/console.h"
#include "tools/cli/fly.h"
#include "tools/cli/flying.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/keyboard.h"

namespace tercel::cli {

void fly_simulated(const FlyOptions& options, const Mission& mission, const Model* model, const Common& common) {
  if (!options.report.empty()) fs::create_directories(options.report);
  EpisodeOptions settings{options.episodes,        options.seed,     common.threads, options.record,
                          !options.report.empty(), options.real_time};
  std::optional<Keyboard> keyboard;
  if (options.real_time) {
    catch_interrupts();
    note(Keyboard::help);
    settings.pilot = [&keys = keyboard.emplace()] { return keys.poll(); };
    settings.on_state = [](FlightState state, Fault fault) {
      note(fault == Fault::none ? to_string(state) : fmt::format("{}: {}", to_string(state), to_string(fault)));
    };
  }
  const std::vector<Episode> episodes = fly_with_progress(mission, model, settings);

  if (!options.report.empty()) write_flight_report(options.report, mission, episodes);
  if (common.json) return print_json({{"episodes", episodes_json(mission, episodes)}});
  print_table(episode_table(mission, episodes));
  print(episodes_summary(episodes));
  if (!options.report.empty()) print(fmt::format("Report: {}\n", (fs::path(options.report) / "report.html").string()));
}

}  // namespace tercel::cli
