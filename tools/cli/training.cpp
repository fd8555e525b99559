#include "tools/cli/training.h"

#include <charconv>

#include "data/image/listing.h"
#include "tools/cli/console.h"
#include "tools/cli/experiments.h"
#include "tools/cli/inputs.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/scores.h"

namespace tercel::cli {
namespace {

class ConsoleObserver final : public TrainingObserver {
 public:
  explicit ConsoleObserver(std::vector<Head> heads) : heads_(std::move(heads)) {}

  void on_note(const std::string& text) override { note(text); }
  void on_step(const Progress& done) override { bar_.update(done.step, done.total_steps()); }
  bool should_stop() override { return interrupted(); }

  void on_epoch(const Progress& done, const EpochRecord& record) override {
    std::string line = fmt::format("epoch {}/{}: loss {:.4f}", done.epoch(), done.epochs, record.train_loss);
    if (!record.metrics.empty()) line += fmt::format("; validation loss {:.4f}", record.validation_loss);
    for (const Metric& metric : record.metrics) {
      const auto is_main = [&](const Head& head) { return metric.name == head.name + "." + main_metric(head); };
      if (std::ranges::any_of(heads_, is_main)) line += fmt::format(", {} {:.4f}", metric.name, metric.value);
    }
    note(line);
  }

 private:
  std::vector<Head> heads_;
  ProgressBar bar_{"training"};
};

class QuietObserver final : public TrainingObserver {
 public:
  bool should_stop() override { return interrupted(); }
};

Hardware hardware_of(const Common& common, const Team& team) {
  return {common.threads_given ? common.threads : team.default_threads(), common.device(), team};
}

}  // namespace

fs::path numbered_run(const std::string& name, bool resume) {
  constexpr int max_run_number = 1'000'000;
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
  return numbered(resume ? std::max(latest, 1) : latest + 1);
}

FinishedRun train_with_progress(const Experiment& experiment, const RunFolder& folder, const Common& common,
                                const Team& team) {
  const Hardware hardware = hardware_of(common, team);
  part_size(experiment.train, team);
  experiment.expect_pretrained_weights();
  const CachedDataset data = load_data(experiment, hardware.threads);
  // The others start only now, so a fault in the config or the data is reported once, and those on this machine find
  // the images cached.
  team.from_lead(experiment.config.text());
  if (team.size() > 1)
    note(fmt::format("{} ranks share each batch of {}; threads in this one: {}", team.size(), experiment.train.batch,
                     hardware.threads));
  const Dataset& dataset = data.dataset();
  note(fmt::format("training in {} on {} samples, validating on {}", folder.path().string(), dataset.train.size(),
                   dataset.validation.size()));

  catch_interrupts();
  ConsoleObserver observer(experiment.task.heads);
  const TrainingResult result = train(experiment, data, folder, hardware, observer);
  team.leave();
  if (!result.evaluation) {
    throw Interrupted("stopped, and saved step {}; go on with: tercel train {} --resume", result.history.step,
                      folder.path().string());
  }
  if (result.evaluation->subset != Subset::validation)
    note("warning: no samples were held out, so these scores are of the training samples");
  warn_of_poor_scores(*result.evaluation);
  return {result, *result.evaluation, dataset.skipped};
}

void assist_quietly(const Common& common, const Team& team) {
  print_only_errors();
  const Experiment experiment = Experiment::read(Config::parse(team.from_lead(""), "the config of rank 0"));
  const Hardware hardware = hardware_of(common, team);
  const CachedDataset data = load_data(experiment, hardware.threads);
  catch_interrupts();
  QuietObserver observer;
  assist(experiment, data, hardware, observer);
  team.leave();
}

}  // namespace tercel::cli
