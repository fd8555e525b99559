#include "train/int8/search.h"

#include <ranges>

#include "core/base/error.h"
#include "core/base/random.h"
#include "train/held_out.h"

namespace tercel::int8 {
namespace {

constexpr size_t most_samples = 128;

Model with_graph(Model model, Graph graph) {
  model.graph = std::move(graph);
  return model;
}

// Windows need their neighbours. Of other data, only what calibration will take is decoded.
CachedDataset read_calibration_data(const Model& model, const std::vector<fs::path>& paths, int threads) {
  Dataset dataset = samples_to_score(model, paths, Subset::train).dataset;
  const Preprocessing input = preprocessing_of(model);
  const size_t stride = input.frames > 1 ? 1 : std::max(dataset.validation.size() / most_samples, 1UZ);
  dataset.validation = dataset.validation | std::views::stride(stride) | std::ranges::to<std::vector>();
  return {std::move(dataset), input, {threads}};
}

// The layers, worst first, by how far the outputs move when each alone is int8.
std::vector<int> rank_layers(const Quantiser& quantiser, const Graph& graph, const Samples& all) {
  Samples few = all;
  few.count = std::min(all.count, 6UZ);
  few.fill = [&](size_t i, std::span<uint8_t> pixels) { all.fill(i * all.count / few.count, pixels); };
  std::vector<Array> wanted;
  run_samples(graph, few, [&](size_t, const View& values) { wanted.emplace_back(values); });
  std::map<int, double> errors;
  for (const int layer : quantiser.layers()) {
    size_t seen = 0;
    run_samples(quantiser.quantise({layer}), few, [&](size_t, const View& values) {
      double error = 0;
      for (const auto [a, b] : std::views::zip(values.as(), wanted[seen++].as())) error += (a - b) * (a - b);
      errors[layer] += error / static_cast<double>(values.size());
    });
  }
  std::vector<int> ranked(std::from_range, quantiser.layers());
  std::ranges::stable_sort(ranked, std::greater(), [&](int layer) { return errors[layer]; });
  return ranked;
}

}  // namespace

Samples calibration_samples(const CachedDataset& data, Subset subset, int threads) {
  const size_t size = data.dataset().size(subset), count = std::min(size, most_samples);
  if (count == 0) throw InputError("the data has no training sample to calibrate on");
  return {count, data.preprocessing().shape(),
          [=, &data](size_t i, std::span<uint8_t> pixels) { data.fill_input(subset, i * size / count, pixels); },
          threads};
}

Model quantised_on_noise(Model model, int threads) {
  Random random(0);
  const auto fill = [&](size_t, std::span<uint8_t> pixels) {
    for (uint8_t& value : pixels) value = random.integer(0, 255);
  };
  const Quantiser quantiser(without_auxiliary_outputs(model).graph,
                            {2, preprocessing_of(model).shape(), fill, threads});
  return with_graph(std::move(model), quantiser.quantise(quantiser.layers()));
}

double Comparison::loss() const {
  if (metric != "rmse") return 100 * (before - after);
  return after == before ? 0 : 100 * (after / before - 1) / 3;
}

Judge::Judge(const Model& model, const std::vector<fs::path>& data, int threads)
    : threads_(threads),
      data_(samples_to_score(model, data, std::nullopt).dataset, preprocessing_of(model), {threads}),
      before_(evaluate(model)) {
  if (before_.heads.empty())
    throw InputError("{}: no sample has a label that the model predicts, so there is no score", data.front().string());
}

Evaluation Judge::evaluate(const Model& model) const {
  Predictor predictor = evaluation_predictor(model, {threads_});
  return evaluate_model(predictor, data_, Subset::validation, threads_);
}

std::vector<Comparison> Judge::compare(const Model& other) const {
  const Evaluation after = evaluate(other);
  std::vector<Comparison> scores;
  for (const auto [was, is] : std::views::zip(before_.heads, after.heads)) {
    const char* metric = main_metric(was.head);
    scores.push_back({was.head.name, metric, find_metric(was.score.metrics, metric),
                      find_metric(is.score.metrics, metric), was.outcomes.samples.size()});
  }
  return scores;
}

double worst_loss(const std::vector<Comparison>& scores) {
  double worst = -INFINITY;
  for (const Comparison& score : scores) worst = std::isnan(score.loss()) ? INFINITY : std::max(worst, score.loss());
  return worst;
}

Outcome quantise_within(const Model& source, const std::vector<fs::path>& data, double most_loss, int threads) {
  const Model model = without_auxiliary_outputs(source);
  const CachedDataset calibration = read_calibration_data(model, data, threads);
  const Samples samples = calibration_samples(calibration, Subset::validation, threads);
  const Quantiser quantiser(model.graph, samples);
  const Judge judge(model, data, threads);
  const auto attempt = [&](std::span<const int> in_float) {
    Outcome outcome{.calibration_samples = samples.count, .layers = quantiser.layers().size()};
    std::set<int> chosen = quantiser.layers();
    for (const int layer : in_float) {
      chosen.erase(layer);
      outcome.in_float.push_back(quantiser.name_of(layer));
    }
    outcome.model = with_graph(model, quantiser.quantise(chosen));
    outcome.scores = judge.compare(outcome.model);
    return outcome;
  };
  Outcome best = attempt({});
  if (worst_loss(best.scores) <= most_loss) return best;
  const std::vector<int> ranked = rank_layers(quantiser, model.graph, samples);
  for (size_t count = 1; 2 * count <= ranked.size() && worst_loss(best.scores) > most_loss; count *= 2) {
    Outcome next = attempt(std::span(ranked).first(count));
    if (worst_loss(next.scores) < worst_loss(best.scores)) best = std::move(next);
  }
  return best;
}

}  // namespace tercel::int8
