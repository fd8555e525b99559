#include "deploy/predict/frame_split.h"

#include "core/base/error.h"
#include "core/io/model.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

enum class Reach : uint8_t { no_frame, one_frame, window };

// The reshapes that take the frames out of the batch axis again.
std::vector<Tensor> find_seams(const Graph& graph, int frames) {
  std::vector<Reach> reach(graph.tensors().size(), Reach::no_frame);
  std::vector<Tensor> seams;
  for (const Tensor tensor : graph.tensors()) {
    Reach widest = tensor.same_as(graph.find_input(image_input)) ? Reach::window : Reach::no_frame;
    for (const Tensor input : tensor.inputs()) widest = std::max(widest, reach[input.id()]);
    const bool folded = tensor.rank() > 0 && tensor.dim(0) == any_batch * frames;
    if (folded && tensor.is("reshape") && tensor.input(0).is("from_pixels")) widest = Reach::one_frame;
    if (!folded && widest == Reach::one_frame) {
      widest = Reach::window;
      if (tensor.is("reshape")) seams.push_back(tensor);
    }
    reach[tensor.id()] = widest;
  }
  return seams;
}

Graph for_one_frame(const Graph& graph, int frames) {
  return rewrite(graph, [&](Tensor old, Rewriter& now) {
    if (!old.attributes().has("shape") || old.rank() == 0) return Tensor();
    Shape shape = old.shape();
    if (old.is("input") && old.name() == image_input) shape[1] = 1;
    if (shape[0] == any_batch * frames) shape[0] = any_batch;
    return now.copy(old, Attributes(old.attributes()).set("shape", shape));
  });
}

}  // namespace

std::optional<FrameSplit> split_by_frame(const Graph& graph, int frames) {
  Graph whole = clone(graph);
  const std::vector<Tensor> seams = find_seams(whole, frames);
  const auto name_of = [](Tensor seam) { return fmt::format("features.{}", seam.id()); };
  FrameSplit split;
  split.window = clone(rewrite(whole, [&](Tensor old, Rewriter& now) {
    const bool is_seam = std::ranges::any_of(seams, [&](Tensor seam) { return seam.same_as(old); });
    return is_seam ? now.graph().input(name_of(old), old.shape()) : Tensor();
  }));
  if (split.window.needed_by(split.window.results())[split.window.find_input(image_input).id()]) return std::nullopt;

  whole.take_outputs();
  for (const Tensor seam : seams) whole.output(split.features.emplace_back(name_of(seam)), seam.input(0));
  split.per_frame = for_one_frame(whole, frames);
  return split;
}

}  // namespace tercel
