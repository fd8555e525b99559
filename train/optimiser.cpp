#include "train/optimiser.h"

#include "core/base/error.h"
#include "core/graph/autograd.h"
#include "core/ops/ops.h"
#include "train/stages.h"

namespace tercel {
namespace {

std::vector<bool> find_decayed(const std::vector<Tensor>& parameters, const std::vector<std::string>& patterns) {
  const std::set<std::string> names =
      at_place("train.decayed", [&] { return matching_variables(parameters[0].graph(), patterns); });
  std::vector<bool> decayed(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    decayed[i] = patterns.empty() ? parameters[i].rank() > 1 : names.contains(parameters[i].name());
  return decayed;
}

void clip(std::vector<Tensor>& gradients, double limit) {
  Tensor squares;
  for (const Tensor gradient : gradients) squares = squares ? squares + sum(square(gradient)) : sum(square(gradient));
  const Tensor scale = minimum(limit / (sqrt(squares) + 1e-6), 1);
  for (Tensor& gradient : gradients) gradient = gradient * scale;
}

// state = keep * state + addition, and its new value.
Tensor accumulate(Tensor parameter, const char* role, double keep, Tensor addition) {
  Graph graph = parameter.graph();
  const Tensor state = graph.state(fmt::format("optimiser.{}.{}", role, parameter.name()), Array(parameter.type()));
  const Tensor value = state * keep + addition;
  graph.assign(state, value);
  return value;
}

// Close to the nearest matrix whose singular values are all 1, by Muon's Newton-Schulz iteration.
Tensor orthogonalised(Tensor matrix) {
  Tensor x = matrix / (sqrt(sum(square(matrix))) + 1e-7);
  for (int step = 0; step < 5; ++step) {
    const bool wide = x.dim(0) <= x.dim(1);
    const Tensor gram = wide ? conv(x, x) : transposed_product(x, x);
    const Tensor polynomial = gram * -4.775 + conv(gram, gram) * 2.0315;
    x = x * 3.4445 + (wide ? matrix_product(polynomial, x) : conv(x, polynomial));
  }
  return x;
}

}  // namespace

Optimiser Optimiser::read(const Config& train) {
  constexpr Range below_one{0, 1 - 1e-7};
  Optimiser optimiser;
  optimiser.kind = static_cast<Kind>(train.choice("optimiser", {"adam", "adamw", "sgd", "muon"}));
  optimiser.rate = LearningRate::read(train);
  optimiser.momentum = train.get("momentum", optimiser.momentum, below_one);
  optimiser.beta2 = train.get("beta2", optimiser.beta2, below_one);
  optimiser.epsilon = train.get("epsilon", optimiser.epsilon, {.low = 1e-30});
  optimiser.weight_decay = train.get("weight_decay", optimiser.weight_decay, {.low = 0});
  optimiser.decayed = train.get("decayed", optimiser.decayed);
  optimiser.clip_norm = train.get("clip_norm", optimiser.clip_norm, {.low = 0});
  return optimiser;
}

void Optimiser::forget(Store& store) {
  for (const auto& [name, array] : store.arrays()) {
    if (name.starts_with("optimiser.")) store.set(name, Array(array.type()));
  }
}

void Optimiser::minimise(Tensor loss, Schedules& schedules) const {
  Graph graph = loss.graph();
  const std::vector<bool> needed = graph.needed_by({loss});
  std::vector<Tensor> parameters = graph.parameters();
  std::erase_if(parameters, [&](Tensor parameter) { return !needed[parameter.id()]; });
  if (parameters.empty()) throw InputError("the loss depends on no parameter");
  const std::vector<bool> decays = find_decayed(parameters, decayed);
  std::vector<Tensor> gradients = grad(loss, parameters);
  if (clip_norm > 0) clip(gradients, clip_norm);

  const Tensor learning_rate = schedules.add(graph, "learning_rate", rate);
  // Adam's averages start at zero; these undo that.
  const auto unbias = [&](const char* name, double beta) {
    return schedules.add(graph, name,
                         [beta](const Progress& at) { return 1 / (1 - std::pow(beta, at.in_stage().step + 1)); });
  };
  const Tensor first_unbias = kind == Kind::sgd ? Tensor() : unbias("first_unbias", momentum);
  const Tensor second_unbias = kind == Kind::sgd ? Tensor() : unbias("second_unbias", beta2);

  const bool decoupled = kind == Kind::adamw || kind == Kind::muon;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Tensor weight = parameters[i];
    const bool decay = decays[i] && weight_decay > 0;
    const Tensor gradient = decay && !decoupled ? gradients[i] + weight * weight_decay : gradients[i];
    Tensor direction;
    if (kind == Kind::sgd) {
      direction = momentum > 0 ? accumulate(weight, "velocity", momentum, gradient) : gradient;
    } else if (kind == Kind::muon && weight.rank() > 1 && !weight.name().starts_with("head.")) {
      const Tensor ahead = gradient + accumulate(weight, "velocity", momentum, gradient) * momentum;
      const Shape matrix{weight.dim(0), weight.size() / weight.dim(0)};
      // To the size of Adam's steps, so that one learning rate serves both.
      const double scale = 0.2 * std::sqrt(std::max(matrix[0], matrix[1]));
      direction = reshape(orthogonalised(reshape(ahead, matrix)), weight.shape()) * scale;
    } else {
      const Tensor first = accumulate(weight, "first", momentum, gradient * (1 - momentum));
      const Tensor second = accumulate(weight, "second", beta2, square(gradient) * (1 - beta2));
      direction = first * first_unbias / (sqrt(second * second_unbias) + epsilon);
    }
    if (decay && decoupled) direction = direction + weight * weight_decay;
    graph.assign(weight, weight - direction * learning_rate);
  }
}

}  // namespace tercel
