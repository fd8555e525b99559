#include <nlohmann/json.hpp>

#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/results.h"
#include "tools/cli/scores.h"
#include "tools/cli/training.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments config;
  std::string out;
  bool resume = false;
  bool from_scratch = false;
};

fs::path run_path(const Options& options) {
  if (!options.out.empty()) return options.out;
  const fs::path file = options.config.file();
  const bool is_run = file.filename() == RunFolder::config_name;
  fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  if (options.resume && is_run && fs::exists(folder / "checkpoints")) return folder;
  const std::string name = is_run ? folder.filename() : file.stem();
  return numbered_run(name, options.resume);
}

void train_model(const Options& options, const Common& common) {
  const auto started = std::chrono::steady_clock::now();
  const Team team = Team::join();
  if (!team.leads()) return at_place(fmt::format("rank {}", team.rank()), [&] { assist_quietly(common, team); });
  Config config = options.config.load();
  if (options.from_scratch) config.section("train").put("from_scratch", true);
  const Experiment experiment = Experiment::read(config);

  const RunFolder folder(run_path(options), experiment.config, options.resume);
  if (options.resume && !fs::exists(folder.last_checkpoint()))
    note(folder.path().string() + " has no checkpoint to resume; starting anew");
  const auto [result, evaluation, skipped] = train_with_progress(experiment, folder, common, team);
  const bool validated = evaluation.subset == Subset::validation;
  if (common.json) {
    Json json = scores_json(evaluation);
    json.update(
        {{"split", validated ? "val" : "train"},
         {"samples_per_s", result.samples_per_second},
         {"samples_per_epoch", result.history.step * experiment.train.batch / std::ssize(result.history.epochs)},
         {"epochs", result.history.epochs.size()},
         {"kept_epoch", result.kept_epoch + 1},
         {"skipped", skipped_json(skipped)},
         {"run", folder.path().string()},
         {"model", folder.model_file().string()},
         {"report", folder.report_file().string()}});
    if (result.first_step) json["first_step_s"] = std::chrono::duration<double>(*result.first_step - started).count();
    return print_json(json);
  }
  print_scores(evaluation);
  if (result.samples_per_second > 0)
    print(fmt::format("Trained at {:.0f} samples a second.\n", result.samples_per_second));
  print(fmt::format("Model:  {} (epoch {} of {})\nReport: {}\n", folder.model_file().string(), result.kept_epoch + 1,
                    result.history.epochs.size(), folder.report_file().string()));
}

}  // namespace

Action train_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Train a network, and write a run folder with its model and report",
                     "train steering --data drives/monday --set train.epochs=5");
  arguments.required("CONFIG", options->config.name, "A JSON file, the name of a shipped config, or a run folder");
  options->config.declare_data(arguments);
  arguments.option("--out", options->out, "The run folder; a new one under runs/ by default");
  arguments.option("--init", options->config.init,
                   "Start from this model's weights, or from a MobileNet of torchvision or timm");
  arguments.flag("--from-scratch", options->from_scratch,
                 "With no pretrained model: freeze nothing, and train in one stage");
  options->config.declare_settings(arguments);
  arguments.flag("--resume", options->resume, "Continue the run from its last checkpoint");
  arguments.device();
  return [options](const Common& common) { train_model(*options, common); };
}

}  // namespace tercel::cli
