#include "train/frozen_features.h"

#include <set>

#include "core/base/error.h"
#include "core/io/model.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

enum class Varies : uint8_t { never, with_sample, with_step };

// The ids of the tensors that depend on their own sample alone, and are read by something that depends on more.
std::set<int> find_seams(const Graph& graph) {
  std::vector<Varies> varies(graph.tensors().size());
  std::set<int> seams;
  const auto note_seam = [&](Tensor tensor) {
    if (varies[tensor.id()] == Varies::with_sample) seams.insert(tensor.id());
  };
  for (const Tensor tensor : graph.tensors()) {
    Varies& own = varies[tensor.id()];
    if (tensor.is("input")) own = tensor.name() == image_input ? Varies::with_sample : Varies::with_step;
    for (const Tensor input : tensor.inputs()) own = std::max(own, varies[input.id()]);
    const bool mixes_samples = own == Varies::with_sample && (tensor.rank() == 0 || tensor.dim(0) >= 0);
    if (mixes_samples || tensor.is("parameter") || tensor.is("batch_norm") || tensor.is("dropout") ||
        tensor.is("if_training"))
      own = Varies::with_step;
    if (own == Varies::with_step) std::ranges::for_each(tensor.inputs(), note_seam);
  }
  std::ranges::for_each(graph.results(), note_seam);
  return seams;
}

std::string name_of(Tensor seam) { return fmt::format("frozen.{}", seam.id()); }

}  // namespace

std::unique_ptr<FrozenFeatures> FrozenFeatures::take_from(Graph& graph, size_t distinct_inputs,
                                                          const CompileOptions& options) {
  if (distinct_inputs == 0) return nullptr;
  Graph whole = clone(graph);
  const std::set<int> seams = find_seams(whole);
  const Graph rest = rewrite(whole, [&](Tensor old, Rewriter& now) {
    return seams.contains(old.id()) ? now.graph().input(name_of(old), old.shape(), old.type().dtype) : Tensor();
  });
  whole.take_outputs();
  int64_t bytes = 0;
  for (const int id : seams) {
    const Tensor seam = whole.tensors()[id];
    if (seam.type().dtype != DType::f32) return nullptr;
    whole.output(name_of(seam), seam);
    bytes += seam.dim(0) / any_batch * element_count(seam.shape(), 1, seam.rank()) * int64_t{sizeof(float)};
  }
  const Graph layers = clone(whole);
  if (count_multiply_adds(layers) == 0 || bytes * static_cast<int64_t>(distinct_inputs) > most_bytes) return nullptr;
  graph = clone(rest);
  return std::make_unique<FrozenFeatures>(layers, distinct_inputs, options);
}

FrozenFeatures::FrozenFeatures(const Graph& layers, size_t distinct_inputs, const CompileOptions& options)
    : program_(compile(layers, options)), batch_(options.batch), known_(distinct_inputs) {}

void FrozenFeatures::compute(std::span<const uint8_t> images, std::span<const size_t> identities,
                             std::span<const size_t> samples) {
  const size_t bytes = images.size() / identities.size();
  auto next = program_.input(image_input).as<uint8_t>().begin();
  for (const size_t sample : samples) next = std::ranges::copy(images.subspan(sample * bytes, bytes), next).out;
  program_.run();
  for (size_t i = 0; i < samples.size(); ++i) {
    std::vector<float> features;
    for (const NamedTensor& output : program_.graph().outputs()) {
      const std::span all = program_.output(output.name).as();
      const std::span own = all.subspan(all.size() / batch_ * i, all.size() / batch_);
      features.append_range(own);
    }
    features.shrink_to_fit();
    known_[identities[samples[i]]] = std::move(features);
  }
}

void FrozenFeatures::write(std::span<const uint8_t> images, std::span<const size_t> identities, Program& rest) {
  std::vector<size_t> unknown;
  for (size_t i = 0; i < identities.size(); ++i) {
    if (known_.at(identities[i]).empty()) unknown.push_back(i);
  }
  for (size_t first = 0; first < unknown.size(); first += batch_)
    compute(images, identities, std::span(unknown).subspan(first, std::min(batch_, unknown.size() - first)));

  size_t start = 0;
  for (const NamedTensor& output : program_.graph().outputs()) {
    const std::span input = rest.input(output.name).as();
    const size_t size = input.size() / identities.size();
    for (size_t i = 0; i < identities.size(); ++i) std::copy_n(&known_[identities[i]][start], size, &input[i * size]);
    start += size;
  }
}

}  // namespace tercel
