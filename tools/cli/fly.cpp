#include "tools/cli/fly.h"

#include "core/onnx/model.h"

namespace tercel::cli {
namespace {

void fly_mission(const FlyOptions& options, const Common& common) {
  if (options.drone != "sim") throw InputError("--drone {}: the only link is sim", options.drone);
  if (!options.report.empty()) expect_empty_folder(options.report);
  Config config = options.mission.load();
  if (options.seconds > 0) config.section("safety").put("seconds", options.seconds);
  const Mission mission = Mission::read(config);
  const std::optional<Model> model =
      options.model.empty() ? std::nullopt : std::optional(load_any_model(options.model));
  fly_simulated(options, mission, model ? &*model : nullptr, common);
}

}  // namespace

Action fly_verb(Arguments& arguments) {
  const auto options = std::make_shared<FlyOptions>();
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
