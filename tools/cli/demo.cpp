#include <nlohmann/json.hpp>

#include "data/sim/corridor/corridor_data.h"
#include "deploy/simulated/flight_report.h"
#include "tools/cli/console.h"
#include "tools/cli/flying.h"
#include "tools/cli/inputs.h"
#include "tools/cli/scores.h"
#include "tools/cli/training.h"
#include "train/export.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments config{.name = "corridor"};
  std::string out;
  int frames = 80000;
  int seconds = 300;
};

void simulate(const fs::path& folder, int frames, int threads) {
  ProgressBar bar("rendering");
  sim::write_corridor_data(
      folder, {.frames = frames, .lens = lens_named("bebop"), .threads = threads, .progress = [&](int done) {
                 bar.update(done, frames);
               }});
}

void run_demo(Options options, const Common& common) {
  const fs::path out = options.out.empty() ? numbered_run("demo", false) : fs::path(options.out);
  expect_empty_folder(out);
  options.config.data = {out / "data"};
  // By their shipped paths, whatever lies in the working folder.
  options.config.name = options.config.shipped();
  const Experiment experiment = Experiment::read(options.config.load());
  const Config mission_config = Config::load(ConfigArguments{.name = "corridor", .shelf = "missions"}.shipped());
  mission_config.section("safety").put("seconds", options.seconds);
  const Mission mission = Mission::read(mission_config);

  note(fmt::format("1/4 rendering {} labelled views of simulated corridors", options.frames));
  simulate(out / "data", options.frames, common.threads);
  note("2/4 training PMTD-Net");
  const RunFolder run(out / "run", experiment.config, false);
  const FinishedRun trained = train_with_progress(experiment, run, common);
  note("3/4 exporting it");
  export_model(load_model(run.path()), out / run_model_file, common.threads);
  note("4/4 flying it through worlds that it has never seen");
  const Model model = load_model(out / run_model_file);
  const std::vector<Episode> episodes =
      fly_with_progress(mission, &model, {.count = 4, .threads = common.threads, .film = true});
  write_flight_report(out / "flight", mission, episodes);

  const std::vector<std::vector<std::string>> files{{"model", out / run_model_file},
                                                    {"training_report", run.report_file()},
                                                    {"flight_report", out / "flight/report.html"}};
  if (common.json) {
    Json json = scores_json(trained.evaluation);
    json["episodes"] = episodes_json(mission, episodes);
    for (const auto& file : files) json[file[0]] = file[1];
    return print_json(json);
  }
  print_scores(trained.evaluation);
  print(episodes_summary(episodes));
  print_table(files);
}

}  // namespace

Action demo_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Simulate corridors, train a network on them, and fly it", "demo --out demo");
  arguments.option("--out", options->out, "A new or empty folder; one under runs/ by default");
  arguments.option("--frames", options->frames, "How many to render; 80000 by default");
  arguments.option("--seconds", options->seconds, "The length of each flight; 300 by default");
  options->config.declare_settings(arguments);
  arguments.device();
  return [options](const Common& common) { run_demo(*options, common); };
}

}  // namespace tercel::cli
