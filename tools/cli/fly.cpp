#include <nlohmann/json.hpp>

#include "core/onnx/model.h"
#include "deploy/simulated/flight_report.h"
#include "tools/cli/console.h"
#include "tools/cli/flying.h"
#include "tools/cli/inputs.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/keyboard.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments mission{.shelf = "missions"};
  std::string model, drone, record, report;
  int episodes = 1;
  int seconds = 0;
  uint64_t seed = 0;
  bool real_time = false;
};

void fly_mission(const Options& options, const Common& common) {
  if (options.drone != "sim") throw InputError("--drone {}: the only link is sim", options.drone);
  if (!options.report.empty()) expect_empty_folder(options.report);
  Config config = options.mission.load();
  if (options.seconds > 0) config.section("safety").put("seconds", options.seconds);
  const Mission mission = Mission::read(config);
  const std::optional<Model> model =
      options.model.empty() ? std::nullopt : std::optional(load_any_model(options.model));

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
  const std::vector<Episode> episodes = fly_with_progress(mission, model ? &*model : nullptr, settings);

  if (!options.report.empty()) write_flight_report(options.report, mission, episodes);
  if (common.json) return print_json({{"episodes", episodes_json(mission, episodes)}});
  print_table(episode_table(mission, episodes));
  print(episodes_summary(episodes));
  if (!options.report.empty()) print(fmt::format("Report: {}\n", (fs::path(options.report) / "report.html").string()));
}

}  // namespace

Action fly_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Fly a mission in the simulator",
                     "fly corridor --model demo/model.tercel --drone sim --episodes 4 --out flights");
  arguments.required("MISSION", options->mission.name, "A JSON file, or the name of a shipped mission");
  arguments.required("--drone", options->drone, "sim");
  arguments.option("--model", options->model, "A .tercel file or a run folder");
  arguments.option("--episodes", options->episodes, "How many flights, each in a new world");
  arguments.option("--seconds", options->seconds, "The length of each, in place of safety.seconds");
  arguments.seed(options->seed);
  arguments.option("--record", options->record, "Add each flight to this folder, as a data set");
  arguments.option("--out", options->report, "A new or empty folder for a report with maps, plots and a film");
  arguments.flag("--real-time", options->real_time, "Go by the wall clock, and let the keyboard take over");
  options->mission.declare_settings(arguments);
  return [options](const Common& common) { fly_mission(*options, common); };
}

}  // namespace tercel::cli
