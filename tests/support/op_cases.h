#pragma once

#include <functional>

#include "core/base/random.h"
#include "core/graph/evaluate.h"
#include "core/program.h"

// The table of small graphs that every gradient rule and every back end is held to.

namespace tercel {

// A graph under construction, with random values for its leaves.
class Sketch {
 public:
  // `scale` bounds the random sizes: 1 suits finite differences, and 3 fills several register tiles.
  Sketch(uint64_t seed, int scale) : random(seed), scale(scale) {}

  int64_t size(int most) { return random.integer(1, int64_t{most} * scale); }
  Tensor input(const Shape& shape, float low = -1, float high = 1);
  Tensor input(const Array& value);
  Tensor bytes(const Shape& shape);
  Tensor parameter(const Shape& shape, float low = -1, float high = 1);
  Tensor state(const Shape& shape, float low, float high);

  Graph graph;
  Values feeds;
  std::vector<Tensor> differentiable;
  Random random;
  int scale;

 private:
  Array values(const Shape& shape, float low, float high);
  std::string next_name() const { return "leaf" + std::to_string(graph.tensors().size()); }
};

struct OpCase {
  std::string name;
  std::function<Tensor(Sketch&)> build;
};
const std::vector<OpCase>& op_cases();

// Builds the case with the outputs "y" and "loss", a random weighting of y; and with `gradients`, "d_" + the name of
// each differentiable leaf.
Sketch sketch_case(const OpCase& op_case, uint64_t seed, int scale, bool gradients);

// |a - b| / max(|b|, floor * sqrt(size)), or infinity if either holds NaN.
double relative_error(const Array& a, const Array& b, double floor);

struct Mismatch {
  double error = 0;
  std::string name;
};
// Runs the compiled graph and the double-precision reference, and gives the worst of the outputs and assigned
// variables.
Mismatch compare_with_reference(const Sketch& sketch, const CompileOptions& options, MakeExecutable back_end = nullptr);

}  // namespace tercel
