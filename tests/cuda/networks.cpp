#include "tests/cuda/networks.h"

#include "core/base/files.h"
#include "core/ops/ops.h"
#include "tests/support/op_cases.h"

namespace tercel::cuda {
namespace {

fs::path config_folder() { return fs::read_symlink("/proc/self/exe").parent_path() / "configs"; }

Experiment read_experiment(const std::string& name, const std::vector<std::string>& settings) {
  Config config = Config::load(config_folder() / (name + ".json"));
  for (const std::string& setting : settings) config.set(setting);
  return Experiment::read(config);
}

Graph last_stage(const Experiment& experiment, const Model& model, Schedules& schedules) {
  Task task = experiment.task;
  task.heads = model.heads;
  return training_graph(model, task, experiment.train.during(experiment.train.stages.back()), schedules);
}

std::vector<float> parameters_of(const Graph& graph) {
  std::vector<float> all;
  for (const Tensor parameter : graph.parameters()) all.append_range(graph.store()->get(parameter.name()).as());
  return all;
}

void jitter_parameters(const Graph& graph, float share) {
  Random random(1);
  for (const Tensor parameter : graph.parameters()) {
    Array values = graph.store()->get(parameter.name());
    for (float& value : values.as()) value += value * random.uniform(-share, share);
    graph.store()->set(parameter.name(), values);
  }
}

void fill_batch(Program& program, Random& random) {
  for (const Tensor input : program.graph().inputs()) {
    if (input.name() == image_input) {
      for (uint8_t& pixel : program.input(image_input).as<uint8_t>()) pixel = random.integer(0, 255);
    } else if (input.name() == labels_input || input.name() == masks_input) {
      for (float& label : program.input(input.name()).as()) label = static_cast<float>(random.integer(0, 1));
    }
  }
}

Array as_array(const std::vector<float>& values) { return {{std::ssize(values)}, values}; }

}  // namespace

std::vector<std::string> shipped_configs() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(config_folder())) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string test_name(std::string config) {
  std::ranges::replace(config, '-', '_');
  return config;
}

Network::Network(const std::string& config, const std::vector<std::string>& settings)
    : experiment(read_experiment(config, settings)),
      model(experiment.build_model()),
      step(last_stage(experiment, model, schedules)) {}

Course train_steps(const Network& network, int steps, CompileOptions options, MakeExecutable back_end, float jitter) {
  options.batch = network.experiment.train.batch;
  options.mode = Mode::training;
  if (jitter > 0) jitter_parameters(network.step, jitter);
  std::vector<float> losses, movement = parameters_of(network.step);
  Program program = compile(network.step, options, back_end);
  Random random(0);
  for (Progress progress{.epochs = steps}; progress.step < steps; ++progress.step) {
    fill_batch(program, random);
    network.schedules.write(program, progress);
    program.run();
    losses.push_back(program.output("loss").as()[0]);
  }
  std::ranges::transform(parameters_of(network.step), movement, movement.begin(), std::minus());
  return {as_array(losses), as_array(movement), network.step.store()->arrays()};
}

// With SGD, since Adam makes a full step of a gradient that is only rounding; and short, clipped steps, or the
// deepest networks would go their own ways from the least difference.
Drift drift_from_cpu(const std::string& config, std::vector<std::string> settings, int steps,
                     const CompileOptions& options, MakeExecutable back_end) {
  settings.insert(settings.end(),
                  {"train.optimiser=sgd", "train.stages=null", "train.epochs=100", "train.learning_rate=3e-5",
                   "train.clip_norm=1", "train.warmup_epochs=0", "train.schedule=constant"});
  const auto network = [&] { return Network(config, settings); };
  const Course cpu = train_steps(network(), steps, {}), found = train_steps(network(), steps, options, back_end);
  const Course jittered = train_steps(network(), steps, {}, nullptr, options.tf32 ? 5e-4F : 1e-6F);
  // The least allowances are for a ReLU or a pool that tips the other way, which the jitter may not have met.
  constexpr double factor = 5;
  return {relative_error(found.losses, cpu.losses, 0), relative_error(found.movement, cpu.movement, 0),
          (options.tf32 ? 2e-3 : 1e-4) + factor * relative_error(jittered.losses, cpu.losses, 0),
          2e-2 + factor * relative_error(jittered.movement, cpu.movement, 0)};
}

}  // namespace tercel::cuda
