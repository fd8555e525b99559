// Defines a network, takes its gradients and trains it, with nothing but the engine and the layers.

#include <cstdio>

#include "core/graph/autograd.h"
#include "core/program.h"
#include "layers/layers.h"

using namespace tercel;

int main() {
  Graph graph;
  Layers layers(graph, /*seed=*/1);
  const Tensor hidden = tanh(layers.dense("hidden", graph.input("x", {any_batch, 2}), 8));
  const Tensor loss = mean(square(layers.dense("out", hidden, 1) - graph.input("y", {any_batch, 1})));
  graph.output("loss", loss);

  const std::vector<Tensor> weights = graph.parameters();
  const std::vector<Tensor> gradients = grad(loss, weights);
  for (size_t i = 0; i < weights.size(); ++i) graph.assign(weights[i], weights[i] - 0.2 * gradients[i]);

  Program step = compile(graph, {.batch = 4, .mode = Mode::training});
  step.set("x", Array({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}));
  step.set("y", Array({4, 1}, {0, 1, 1, 0}));
  for (int i = 0; i < 1000; ++i) step.run();
  std::printf("loss %.6f\n", step.output("loss").as()[0]);
}
