#include "train/trainer.h"

#include <chrono>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ops/levels.h"
#include "data/loader/loader.h"
#include "train/int8/filters.h"
#include "train/int8/search.h"
#include "train/pretrained.h"
#include "train/run_report.h"

namespace tercel {
namespace {

using Clock = std::chrono::steady_clock;

// Within a long epoch, the most work that a power cut can cost.
constexpr auto save_interval = std::chrono::minutes(2);

Model starting_model(const Experiment& experiment, const CachedDataset& data) {
  Model model = experiment.build_model();
  model.trained_on = data.path_fingerprints();
  model.validation_fraction = experiment.data.validation;
  model.frame_aspect = data.frame_aspect();
  return model;
}

class Trainer {
 public:
  Trainer(const Experiment& experiment, const CachedDataset& data, const RunFolder* folder, const Hardware& hardware,
          TrainingObserver& observer)
      : experiment_(experiment),
        options_(experiment.train),
        data_(data),
        folder_(folder),
        hardware_(hardware),
        observer_(observer),
        model_(starting_model(experiment, data)),
        loader_(data, experiment.data,
                {options_.batch, static_cast<uint64_t>(options_.seed), hardware.threads, hardware.team.rank(),
                 hardware.team.size()}),
        predictor_(evaluation_predictor(model_, hardware)) {}

  TrainingResult run() {
    start();
    while (!finished()) {
      enter_stage();
      if (!train_epoch()) return {history_};
      finish_epoch();
    }
    return folder_ ? publish() : TrainingResult{history_};
  }

 private:
  Progress progress() const {
    return {history_.step, loader_.steps_per_epoch(), options_.epochs, stage_.start, options_.epochs - stage_.end};
  }
  bool validates() const { return !data_.dataset().validation.empty(); }

  void start() {
    // Now, and not after all the epochs in float.
    if (const Stage& last = options_.stages.back(); last.int8) {
      at_place("train.stages", [&] { int8::expect_layers(model_.graph); });
      frozen_in_int8_ = at_place("train.frozen", [&] { return matching_variables(model_.graph, last.frozen); });
    }
    if (folder_) load_start();
    follow_lead();
    if (history_.data_fingerprint != data_.fingerprint())
      throw InputError("its data differs from that of rank 0; every machine needs the same copy");
    if (!finished()) enter_stage();
    if (folder_) folder_->begin(experiment_.config);
  }

  // Running statistics are each rank's own within an epoch, and unlike processors round the weights differently.
  void follow_lead() {
    const Team& team = hardware_.team;
    if (team.size() == 1) return;
    Store& store = *model_.graph.store();
    const std::string variables = team.from_lead(folder_ ? encode_safetensors({.tensors = store.arrays()}) : "");
    if (!folder_) {
      for (const auto& [name, array] : decode_safetensors(variables).tensors) store.set(name, array);
    }
    follow_lead_history();
  }

  void follow_lead_history() {
    if (hardware_.team.size() == 1) return;
    const std::string history = hardware_.team.from_lead(history_.to_json());
    if (!folder_) history_ = History::from_json(history);
  }

  void load_start() {
    history_.data_fingerprint = data_.fingerprint();
    if (fs::exists(folder_->last_checkpoint())) {
      resume();
    } else if (!options_.init.empty()) {
      for (const std::string& note : load_initial_weights(options_, model_)) observer_.on_note(note);
    } else {
      experiment_.expect_pretrained_weights();
    }
  }

  // The lead's, with all that its store holds. One that has resumed within the stage is int8 already.
  void turn_to_int8() {
    if (folder_ && !is_int8(model_.graph)) {
      // From here on the other checkpoints are int8, from which there is no way back.
      if (history_.step > 0) write_file(folder_->float_checkpoint(), encode_model(model_));
      const int8::Quantiser quantiser(model_.graph, int8::calibration_samples(data_, Subset::train, hardware_.threads));
      model_.graph = quantiser.quantise(quantiser.layers(), /*for_training=*/true);
    }
    const std::string bytes = folder_ ? encode_model(model_, {.tensors = model_.graph.store()->arrays()}) : "";
    use_graph(decode_model(hardware_.team.from_lead(bytes)).graph);
  }

  void use_graph(Graph graph) {
    model_.graph = std::move(graph);
    predictor_ = evaluation_predictor(model_, hardware_);
  }

  void resume() {
    if (options_.stages.back().int8) use_graph(load_model(folder_->last_checkpoint()).graph);
    history_ = folder_->load_last(model_);
    if (history_.data_fingerprint != data_.fingerprint()) {
      throw InputError("{}: cannot resume: the data has changed since; to start anew from these weights, use --init",
                       folder_->last_checkpoint().string());
    }
    if (history_.step > progress().total_steps())
      throw InputError("train.epochs: the run is past epoch {} already", options_.epochs);
    observer_.on_note(fmt::format("resuming at step {} of {}", history_.step, progress().total_steps()));
    const bool at_epoch_end =
        history_.step > 0 && history_.step == std::ssize(history_.epochs) * loader_.steps_per_epoch();
    if (at_epoch_end) write_epoch_files();
    if (!finished()) folder_->set_result_aside();
  }

  // Makes the training step of the stage that the next epoch belongs to, unless it is made already.
  void enter_stage() {
    if (step_ && std::ssize(history_.epochs) < stage_.end) return;
    size_t entered = 0;
    for (stage_ = {}; stage_.end <= std::ssize(history_.epochs); ++entered)
      stage_ = {stage_.end, stage_.end + options_.stages[entered].epochs};
    const Stage& stage = options_.stages[entered - 1];
    TrainOptions options = options_.during(stage);
    stage_.rate = options.optimiser.rate;
    model_.graph.store()->synchronise();
    step_.reset();
    if (stage.int8) {
      turn_to_int8();
      options.frozen = int8::counterparts(model_.graph, frozen_in_int8_);
    }
    step_ = std::make_unique<TrainingStep>(model_, experiment_.task, options, hardware_, loader_.distinct_inputs());
    if (progress().in_stage().step == 0) Optimiser::forget(*model_.graph.store());
    if (options_.stages.size() > 1) {
      observer_.on_note(fmt::format(
          "stage {} of {}: epochs {} to {}, with {} frozen{}", entered, options_.stages.size(), stage_.start + 1,
          stage_.end, stage.frozen.empty() ? "nothing" : join(stage.frozen), stage.int8 ? ", in int8" : ""));
    }
    if (step_->remembers_features()) observer_.on_note("the frozen layers run on each sample only once");
  }

  // These follow from the last checkpoint, so they come after it, and resuming writes them again.
  void write_epoch_files() const {
    if (history_.best_epoch() + 1 == history_.epochs.size())
      write_file(folder_->best_checkpoint(), encode_model(model_));
    write_file(folder_->metrics_file(), history_.to_csv());
  }

  bool finished() const {
    const auto done = std::ssize(history_.epochs);
    // Only the last stage runs out of patience, and it starts with all of it.
    const int64_t last_stage_start = options_.epochs - options_.stages.back().epochs;
    const bool stalled =
        options_.patience > 0 && done > 0 &&
        done - std::max(static_cast<int64_t>(history_.best_epoch()) + 1, last_stage_start) >= options_.patience;
    return done >= options_.epochs || stalled;
  }

  // False if it was stopped.
  bool train_epoch() {
    const auto started = Clock::now();
    const int64_t epoch = std::ssize(history_.epochs);
    if (++epochs_begun_ == 2) {
      samples_ = 0;
      training_time_ = {};
    }
    bool stopped = false;
    while (progress().epoch() == epoch && !(stopped = hardware_.team.any(observer_.should_stop()))) {
      if (Clock::now() - last_save_ > save_interval) save();
      loader_.fill(epoch, history_.step % loader_.steps_per_epoch(), step_->images(), step_->labels(), step_->masks());
      step_->send(progress(), loader_.identities());
      collect_loss();
      if (!first_step_) first_step_ = Clock::now();
      step_->run();
      loss_pending_ = true;
      ++history_.step;
      samples_ += options_.batch;
      observer_.on_step(progress());
    }
    collect_loss();
    training_time_ += Clock::now() - started;
    if (stopped) save();
    return !stopped;
  }

  // A step's loss is read a step late, so that a GPU is never left waiting for its next batch.
  void collect_loss() {
    if (!std::exchange(loss_pending_, false)) return;
    const float loss = step_->loss();
    if (!std::isfinite(loss)) diverged("the loss");
    history_.loss_sum += loss;
  }

  [[noreturn]] void diverged(const std::string& what) const {
    std::string saved = "Rank 0 has the checkpoints";
    if (folder_) {
      const fs::path last = folder_->last_checkpoint();
      saved = fs::exists(last) ? "The last good checkpoint is " + last.string() : "Nothing had been saved yet";
    }
    throw Error(
        "epoch {}, step {}: {} turned NaN or infinite; lower train.learning_rate, set train.clip_norm, or scale the "
        "labels down. {}",
        history_.epochs.size() + 1, history_.step, what, saved);
  }

  // The last step's update comes after its loss, so a finite loss does not vouch for it.
  void check_variables() const {
    for (const auto& [name, array] : model_.graph.store()->arrays()) {
      if (!std::ranges::all_of(array.as(), [](float value) { return std::isfinite(value); })) diverged(name);
    }
  }

  void save() {
    collect_loss();
    check_variables();
    if (folder_) folder_->save_last(model_, history_);
    last_save_ = Clock::now();
  }

  void finish_epoch() {
    check_variables();
    follow_lead();
    Progress last_step = progress();
    --last_step.step;
    EpochRecord record{stage_.rate(last_step),
                       std::exchange(history_.loss_sum, 0) / static_cast<double>(loader_.steps_per_epoch()),
                       std::nan(""), std::nan("")};
    if (validates()) {
      const Evaluation evaluation =
          evaluate_model(predictor_, data_, Subset::validation, hardware_.threads, hardware_.team);
      record.validation_loss = evaluation.loss(experiment_.task);
      record.validation_cost = evaluation.cost(experiment_.task);
      if (!std::isfinite(record.validation_loss)) diverged("the validation loss");
      for (const HeadResult& result : evaluation.heads) {
        for (const Metric& metric : result.score.metrics)
          record.metrics.push_back({result.head.name + "." + metric.name, metric.value});
      }
    }
    record.can_be_best = std::ssize(history_.epochs) >= experiment_.task.first_full_epoch() &&
                         (is_int8(model_.graph) || !options_.stages.back().int8);
    history_.epochs.push_back(record);
    follow_lead_history();
    if (!folder_) return;
    save();
    write_epoch_files();
    observer_.on_epoch(progress(), record);
  }

  TrainingResult publish() {
    if (std::ssize(history_.epochs) < options_.epochs) {
      observer_.on_note(fmt::format("stopping early: no better validation score in {} epochs", options_.patience));
    }
    TrainingResult result{.history = history_,
                          .kept_epoch = options_.keep_best ? history_.best_epoch() : history_.epochs.size() - 1,
                          .first_step = first_step_};
    if (samples_ > 0)
      result.samples_per_second = static_cast<double>(samples_) / std::chrono::duration<double>(training_time_).count();
    copy_weights(load_model(options_.keep_best ? folder_->best_checkpoint() : folder_->last_checkpoint()), model_);
    int8::settle_weights(model_.graph);
    write_file(folder_->model_file(), encode_model(without_auxiliary_outputs(model_)));
    const Evaluation& evaluation = result.evaluation.emplace(
        evaluate_model(predictor_, data_, validates() ? Subset::validation : Subset::train, hardware_.threads));
    write_file(folder_->report_file(),
               run_report(experiment_, model_, data_, history_, result.kept_epoch, evaluation, predictor_));
    return result;
  }

  const Experiment& experiment_;
  const TrainOptions& options_;
  const CachedDataset& data_;
  const RunFolder* folder_;  // only the lead has one
  Hardware hardware_;
  TrainingObserver& observer_;
  Model model_;
  Loader loader_;
  struct {
    int64_t start = 0, end = 0;  // in epochs
    LearningRate rate;
  } stage_;
  std::unique_ptr<TrainingStep> step_;
  Predictor predictor_;
  History history_;
  std::set<std::string> frozen_in_int8_;  // by their names in the float model
  bool loss_pending_ = false;
  std::optional<Clock::time_point> first_step_;
  int64_t epochs_begun_ = 0, samples_ = 0;
  Clock::duration training_time_{};
  Clock::time_point last_save_ = Clock::now();
};

}  // namespace

TrainingResult train(Experiment experiment, const CachedDataset& data, const RunFolder& folder,
                     const Hardware& hardware, TrainingObserver& observer) {
  for (const std::string& note : experiment.task.adopt(data.dataset(), experiment.train.epochs)) observer.on_note(note);
  return Trainer(experiment, data, &folder, hardware, observer).run();
}

void assist(Experiment experiment, const CachedDataset& data, const Hardware& hardware, TrainingObserver& observer) {
  experiment.task.adopt(data.dataset(), experiment.train.epochs);
  Trainer(experiment, data, nullptr, hardware, observer).run();
}

}  // namespace tercel
