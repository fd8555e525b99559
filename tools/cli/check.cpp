#include <nlohmann/json.hpp>

#include "core/passes/passes.h"
#include "data/dataset/summary.h"
#include "tools/cli/console.h"
#include "tools/cli/experiments.h"
#include "tools/cli/inputs.h"
#include "tools/cli/results.h"
#include "train/training_step.h"

namespace tercel::cli {
namespace {

Json label_json(const LabelSummary& summary) {
  Json json{{"count", summary.count}};
  if (summary.label.classes.empty()) json.update({{"min", summary.min}, {"max", summary.max}, {"mean", summary.mean}});
  for (size_t k = 0; k < summary.class_counts.size(); ++k) {
    json["classes"][summary.label.classes.empty() ? std::to_string(k) : summary.label.classes[k]] =
        summary.class_counts[k];
  }
  return json;
}

std::string label_text(const Json& label) {
  if (label["count"] == 0) return "";
  if (!label.contains("classes")) {
    return fmt::format("from {:.7g} to {:.7g}, mean {:.7g}", label["min"].get<double>(), label["max"].get<double>(),
                       label["mean"].get<double>());
  }
  std::string text;
  for (const auto& item : label["classes"].items())
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", item.key(), item.value().get<int64_t>());
  return text;
}

void check(const ConfigArguments& config, const Common& common) {
  Experiment experiment = Experiment::read(config.load());
  Json result;
  if (!experiment.data.paths.empty()) {
    const CachedDataset data = load_data(experiment, common.threads);
    const Dataset& dataset = data.dataset();
    for (const std::string& text : experiment.task.adopt(dataset, experiment.train.epochs)) note(text);
    result = {{"samples", dataset.size(Subset::all)},
              {"train", dataset.train.size()},
              {"validation", dataset.validation.size()},
              {"skipped", skipped_json(dataset.skipped)}};
    for (const LabelSummary& summary : summarise_labels(dataset))
      result["labels"][summary.label.name] = label_json(summary);
  }
  const Model model = experiment.build_model();
  result["params"] = count_parameters(model.graph);
  result["macs"] = count_multiply_adds(model.graph);
  for (const Stage& stage : experiment.train.stages) {
    Schedules schedules;
    const Graph step = training_graph(model, experiment.task, experiment.train.during(stage), schedules);
    lower(bind_shapes(step, experiment.train.batch), Mode::training);
  }
  if (experiment.train.init.empty() && !experiment.train.stages.front().frozen.empty())
    note("this config freezes weights, so training needs a pretrained model with --init, or --from-scratch");
  if (common.json) return print_json(result);

  print(fmt::format("The config is sound: {} parameters, {:.1f} million multiply-adds a frame.\n",
                    result["params"].get<int64_t>(), result["macs"].get<double>() / 1e6));
  if (!result.contains("samples")) return print("No data was checked; name some with --data.\n");
  print(fmt::format("{} samples: {} to train on and {} to validate on; {} left out.\n",
                    result["samples"].get<int64_t>(), result["train"].get<int64_t>(),
                    result["validation"].get<int64_t>(), result["skipped"].size()));
  std::vector<std::vector<std::string>> rows{{"label", "samples", "values"}};
  for (const auto& item : result["labels"].items())
    rows.push_back({item.key(), json_text(item.value()["count"]), label_text(item.value())});
  print_table(rows);
}

}  // namespace

Action check_verb(Arguments& arguments) {
  const auto config = std::make_shared<ConfigArguments>();
  arguments.describe("Check a config and its data, without training", "check steering --data drives/monday");
  arguments.required("CONFIG", config->name, "A JSON file, or the name of a shipped config");
  config->declare_data(arguments);
  config->declare_settings(arguments);
  return [config](const Common& common) { check(*config, common); };
}

}  // namespace tercel::cli
