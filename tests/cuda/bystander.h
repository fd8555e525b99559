#pragma once

#include <map>

#include "core/cuda/lowering.h"
#include "core/passes/passes.h"

namespace tercel::cuda {

// An H100 whose libraries take every problem. It runs nothing, and notes those problems and how sums are divided.
class Bystander final : public Machine {
 public:
  Lowering lower_for(const Graph& graph, int64_t batch, Mode mode) {
    return {legalise(simplify(lower(bind_shapes(graph, batch), mode))), true, *this};
  }

  MachineTraits traits() const override { return {132, 228 << 10, true}; }
  std::optional<LibraryCall> find_call(const ConvProblem& problem) override {
    problems.emplace(to_string(problem), problem);
    return LibraryCall{"library", 0, [](const float*, const float*, float*, void*) {}};
  }
  void launch(const Kernel& kernel) override {
    std::visit([&](const auto& body) { note(body); }, kernel);
  }

  std::map<std::string, ConvProblem> problems;
  std::vector<SumLayout> sums;

 private:
  void note(const auto& /*body*/) {}
  template <class Body>
  void note(const Sum<Body>& sum) {
    sums.push_back(sum.layout);
  }
};

}  // namespace tercel::cuda
