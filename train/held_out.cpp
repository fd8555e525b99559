#include "train/held_out.h"

#include "data/dataset/path_fingerprints.h"
#include "train/task.h"

namespace tercel {

ScoredSamples samples_to_score(const Model& model, const std::vector<fs::path>& paths, std::optional<Subset> subset) {
  ScoredSamples scored{{.labels = Task::of(model).labels()}};
  for (const fs::path& path : paths) {
    // Only data that brings its own split has a validation part when none is asked for.
    const Dataset unsplit = read_dataset({path}, scored.dataset.labels, 0);
    const Dataset split = read_dataset({path}, scored.dataset.labels, model.validation_fraction);
    const bool has_held_out =
        !unsplit.validation.empty() ||
        (!split.validation.empty() && std::ranges::contains(model.trained_on, path_fingerprints(unsplit).at(0)));
    const Subset taken = scored.taken.emplace_back(subset.value_or(has_held_out ? Subset::validation : Subset::all));
    std::vector<Sample>& samples = scored.dataset.validation;
    // No window may reach from one path into the next.
    const int first_sequence = samples.empty() ? 0 : std::ranges::max(samples, {}, &Sample::sequence).sequence + 1;
    for (size_t i = 0; i < split.size(taken); ++i)
      samples.emplace_back(split.sample(taken, i)).sequence += first_sequence;
    scored.dataset.notes.append_range(split.notes);
  }
  return scored;
}

}  // namespace tercel
