#include <charconv>
#include <nlohmann/json.hpp>

#include "data/image/listing.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/results.h"
#include "train/trainer.h"

namespace tercel::cli {
namespace {

struct Options {
  ConfigArguments config;
  std::string out, init;
  bool resume = false;
};

class ConsoleObserver final : public TrainingObserver {
 public:
  void on_note(const std::string& text) override { note(text); }
  void on_step(const Progress& done) override { bar_.update(done.step, done.total_steps()); }
  bool should_stop() override { return interrupted(); }

  void on_epoch(const Progress& done, const EpochRecord& record) override {
    std::string line = fmt::format("epoch {}/{}: loss {:.4f}", done.epoch(), done.epochs, record.train_loss);
    if (!record.metrics.empty()) line += fmt::format("; validation loss {:.4f}", record.validation_loss);
    for (const Metric& metric : record.metrics) {
      if (metric.name.ends_with(".rmse") || metric.name.ends_with(".accuracy"))
        line += fmt::format(", {} {:.4f}", metric.name, metric.value);
    }
    note(line);
  }

 private:
  ProgressBar bar_{"training"};
};

constexpr int max_run_number = 1'000'000;

// runs/NAME, runs/NAME-2 and so on: the next after the highest, or to resume, the highest.
fs::path run_path(const Options& options) {
  if (!options.out.empty()) return options.out;
  const fs::path file = options.config.file();
  const bool is_run = file.filename() == RunFolder::config_name;
  fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  if (options.resume && is_run && fs::exists(folder / "checkpoints")) return folder;
  const std::string name = is_run ? folder.filename() : file.stem();
  const auto numbered = [&](int number) {
    return fs::path("runs") / (number == 1 ? name : fmt::format("{}-{}", name, number));
  };
  int latest = fs::exists(numbered(1)) ? 1 : 0;
  for (const fs::path& run : fs::is_directory("runs") ? list_folders("runs") : std::vector<fs::path>()) {
    const std::string other = run.filename();
    int number = 0;
    std::from_chars(other.data() + other.rfind('-') + 1, other.data() + other.size(), number);
    if (number < max_run_number && run == numbered(number)) latest = std::max(latest, number);
  }
  return numbered(options.resume ? std::max(latest, 1) : latest + 1);
}

void train_model(const Options& options, const Common& common) {
  Config config = options.config.load();
  if (!options.init.empty()) config.section("train").put("init", fs::absolute(options.init).string());
  const Experiment experiment = Experiment::read(config);
  const Hardware hardware{common.threads, common.device()};
  const RunFolder folder(run_path(options), experiment.config, options.resume);
  if (options.resume && !fs::exists(folder.last_checkpoint()))
    note(folder.path().string() + " has no checkpoint to resume; starting anew");
  const CachedDataset data = load_data(experiment, common.threads);
  const Dataset& dataset = data.dataset();
  note(fmt::format("training in {} on {} samples, validating on {}", folder.path().string(), dataset.train.size(),
                   dataset.validation.size()));

  catch_interrupts();
  ConsoleObserver observer;
  const TrainingResult result = train(experiment, data, folder, hardware, observer);
  if (!result.evaluation) {
    throw Interrupted("stopped, and saved step {} in {}; add --resume to the same command to go on",
                      result.history.step, folder.last_checkpoint().string());
  }
  const Evaluation& evaluation = *result.evaluation;
  const bool validated = evaluation.subset == Subset::validation;
  if (!validated) note("warning: no samples were held out, so these scores are of the training samples");
  warn_of_poor_scores(evaluation);
  if (common.json) {
    Json json = scores_json(evaluation);
    json.update({{"split", validated ? "val" : "train"},
                 {"samples_per_s", result.samples_per_second},
                 {"epochs", result.history.epochs.size()},
                 {"kept_epoch", result.kept_epoch + 1},
                 {"skipped", skipped_json(dataset.skipped)},
                 {"run", folder.path().string()},
                 {"model", folder.model_file().string()},
                 {"report", folder.report_file().string()}});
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
  arguments.option("--init", options->init, "Start from the weights of this model that fit");
  options->config.declare_settings(arguments);
  arguments.flag("--resume", options->resume, "Continue the run from its last checkpoint");
  arguments.device();
  return [options](const Common& common) { train_model(*options, common); };
}

}  // namespace tercel::cli
