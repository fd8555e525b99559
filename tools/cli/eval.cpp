#include <nlohmann/json.hpp>

#include "core/onnx/model.h"
#include "tools/cli/console.h"
#include "tools/cli/experiments.h"
#include "tools/cli/inputs.h"
#include "tools/cli/results.h"
#include "tools/cli/scores.h"
#include "train/held_out.h"

namespace tercel::cli {
namespace {

struct Options {
  std::string model, size, out;
  std::string split = "auto";
  std::vector<std::string> data;
  bool force = false;
};

constexpr std::array<std::string_view, 3> subset_names{"train", "val", "all"};  // as Subset orders them

void evaluate_on_data(const Options& options, const Common& common) {
  check_output(options.out, {".csv", ".json"}, options.force);
  Model model = load_any_model(options.model);
  if (!options.size.empty()) {
    const auto [width, height] = parse_size("--size", options.size);
    model = with_input_size(model, width, height);
  }
  Predictor predictor = at_place(options.size.empty() ? options.model : "--size " + options.size,
                                 [&] { return evaluation_predictor(model, {common.threads, common.device()}); });

  const auto named = std::ranges::find(subset_names, options.split);
  const auto subset =
      named == subset_names.end() ? std::nullopt : std::optional(static_cast<Subset>(named - subset_names.begin()));
  ScoredSamples scored = samples_to_score(model, {options.data.begin(), options.data.end()}, subset);
  const bool alike = std::ranges::count(scored.taken, scored.taken[0]) == std::ssize(scored.taken);
  const std::string_view split = alike ? subset_names[static_cast<size_t>(scored.taken[0])] : "mixed";
  const CachedDataset data = decode_images(std::move(scored.dataset), predictor.preprocessing(), {common.threads});

  const auto started = std::chrono::steady_clock::now();
  const Evaluation evaluation = evaluate_model(predictor, data, Subset::validation, common.threads);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - started;
  const size_t count = evaluation.predictions.size();
  if (evaluation.heads.empty())
    throw InputError("{}: its '{}' part has no sample with a label that the model predicts", options.data.front(),
                     split);
  if (!options.out.empty()) {
    std::vector<Picture> pictures;
    for (const Sample& sample : data.dataset().validation)
      pictures.push_back({sample.name(), sample.width, sample.height});
    write_predictions(options.out, evaluation.predictions, pictures);
  }
  warn_of_poor_scores(evaluation);
  if (common.json) {
    Json json = scores_json(evaluation);
    json.update({{"split", split},
                 {"samples", count},
                 {"samples_per_s", static_cast<double>(count) / seconds.count()},
                 {"skipped", skipped_json(data.dataset().skipped)}});
    return print_json(json);
  }
  for (size_t i = 0; i < options.data.size(); ++i)
    print(fmt::format("{} ({})\n", options.data[i], subset_names[static_cast<size_t>(scored.taken[i])]));
  print_scores(evaluation);
}

}  // namespace

Action eval_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Score a model on labelled data, beside a constant guess",
                     "eval runs/steering --data drives/tuesday");
  arguments.required("MODEL", options->model, "A .tercel or .onnx file or a run folder");
  arguments.required("--data", options->data, "A data set; may be given many times");
  arguments.choice(
      "--split", options->split, {"auto", "val", "train", "all"},
      "auto takes val/ if there is one, the held-out part of the model's own training data, and otherwise all");
  arguments.option("--size", options->size, "Another input size, such as 284x284, if the network allows one");
  arguments.option("--out", options->out, "Also write each sample's prediction to this .csv or .json file");
  arguments.flag("--force", options->force, "Replace that file if it exists");
  arguments.device();
  return [options](const Common& common) { evaluate_on_data(*options, common); };
}

}  // namespace tercel::cli
