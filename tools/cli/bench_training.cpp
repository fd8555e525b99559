#include "core/base/random.h"
#include "tools/cli/bench.h"
#include "train/int8/search.h"
#include "train/training_step.h"

namespace tercel::cli {

Model quantised_for_timing(const Model& model, int threads) { return int8::quantised_on_noise(model, threads); }

void bench_training(const BenchOptions& options, const Common& common) {
  if (!options.frame.empty() || options.int8)
    throw InputError("{} times inference, and does not go with --train", options.int8 ? "--int8" : "--frame");
  const Model model = options.source.any_model();
  Task task = Task::of(model);
  TrainOptions settings;
  if (options.source.is_config()) {
    const Experiment experiment = Experiment::read(options.source.load());
    task.losses = experiment.task.losses;
    settings = experiment.train.during(experiment.train.stages.back());
  } else if (!options.source.settings.empty()) {
    const Config train = options.source.guessed_config().section("train");
    settings = TrainOptions::read(train);
    train.refuse_unknown_keys();
  }
  const Device device = common.device();
  TrainingStep step(model, task, settings, {common.threads, device});
  fill_randomly(step.images());
  Random random(1);
  for (float& label : step.labels()) label = static_cast<float>(random.integer(0, 1));
  for (float& pixel : step.masks()) pixel = static_cast<float>(random.integer(0, 1));
  Progress progress{.steps_per_epoch = 1000, .epochs = settings.epochs};
  step.send(progress);
  step.run();
  report(options, common, model, {&step.program()}, settings.batch, device != Device::cpu && settings.tf32, [&] {
    ++progress.step;
    step.send(progress);
    step.loss();
    step.run();
  });
}

}  // namespace tercel::cli
