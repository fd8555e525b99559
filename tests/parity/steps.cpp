// Tercel's side of the parity tests: trains given weights on given batches, and prints each step's loss.
//
//     parity_steps CONFIG START.safetensors END.tercel [KEY=VALUE]...
//
// START holds the variables, and "images" and "labels" with one batch for each step. Its metadata gives "first_step"
// and "steps_per_epoch".

#include <cstdio>

#include "core/base/error.h"
#include "train/training_step.h"

namespace tercel {
namespace {

template <class T>
void copy_batch(const Array& batches, int64_t index, std::span<T> batch) {
  if (batches.size() != batches.shape()[0] * std::ssize(batch)) throw InputError("the batches do not fit the config");
  std::ranges::copy(batches.as<T>().subspan(index * batch.size(), batch.size()), batch.begin());
}

void run_steps(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw InputError("usage: parity_steps CONFIG START.safetensors END.tercel [KEY=VALUE]...");
  Config config = Config::load(arguments[0]);
  for (size_t i = 3; i < arguments.size(); ++i) config.set(arguments[i]);
  const Experiment experiment = Experiment::read(config);
  const TensorFile start = read_safetensors(arguments[1]);

  const Model model = experiment.build_model();
  for (const Tensor tensor : model.graph.tensors()) {
    if (tensor.is_variable()) model.graph.store()->set(tensor.name(), start.tensors.at(tensor.name()));
  }

  TrainingStep step(model, experiment.task, experiment.train, {.threads = 2});
  Progress progress{.step = std::stoll(start.metadata.at("first_step")),
                    .steps_per_epoch = std::stoll(start.metadata.at("steps_per_epoch")),
                    .epochs = experiment.train.epochs};
  const Array& images = start.tensors.at("images");
  for (int64_t batch = 0; batch < images.shape()[0]; ++batch, ++progress.step) {
    copy_batch(images, batch, step.images());
    copy_batch(start.tensors.at("labels"), batch, step.labels());
    step.send(progress);
    step.run();
    fmt::print("{}\n", double{step.loss()});
  }
  write_file(arguments[2], encode_model(model));
}

}  // namespace
}  // namespace tercel

int main(int argc, char** argv) {
  try {
    tercel::run_steps({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "parity_steps: {}\n", error.what());
    return 1;
  }
}
