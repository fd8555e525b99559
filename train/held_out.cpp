#include "train/held_out.h"

#include <bit>

#include "core/base/error.h"
#include "core/base/random.h"
#include "train/task.h"

namespace tercel {
namespace {

std::string fingerprint(const Dataset& dataset) {
  uint64_t total = 0;
  for (size_t i = 0; i < dataset.size(Subset::all); ++i) {
    const Sample& sample = dataset.sample(Subset::all, i);
    std::error_code missing;
    uint64_t hash = mix(Random(0).fork(sample.image.filename().string()).bits(), fs::file_size(sample.image, missing));
    for (const float label : sample.labels) hash = mix(hash, std::isnan(label) ? 1 : std::bit_cast<uint32_t>(label));
    total += hash;
  }
  return fmt::format("{:016x}", total);
}

}  // namespace

std::vector<std::string> data_fingerprints(const std::vector<fs::path>& paths, const std::vector<LabelSpec>& labels) {
  std::vector<std::string> fingerprints;
  fingerprints.reserve(paths.size());
  for (const fs::path& path : paths) fingerprints.push_back(fingerprint(read_dataset({path}, labels, 0)));
  return fingerprints;
}

ScoredSamples samples_to_score(const Model& model, const std::vector<fs::path>& paths, std::optional<Subset> subset) {
  ScoredSamples scored{{.labels = Task::of(model).labels()}};
  for (const fs::path& path : paths) {
    // Only data that brings its own split has a validation part when none is asked for.
    const Dataset unsplit = read_dataset({path}, scored.dataset.labels, 0);
    const Dataset split = read_dataset({path}, scored.dataset.labels, model.validation_fraction);
    const bool has_held_out =
        !unsplit.validation.empty() ||
        (!split.validation.empty() && std::ranges::count(model.trained_on, fingerprint(unsplit)) > 0);
    const Subset taken = scored.taken.emplace_back(subset.value_or(has_held_out ? Subset::validation : Subset::all));
    std::vector<Sample>& samples = scored.dataset.validation;
    // No window may reach from one path into the next.
    const int first_sequence = samples.empty() ? 0 : std::ranges::max(samples, {}, &Sample::sequence).sequence + 1;
    for (size_t i = 0; i < split.size(taken); ++i)
      samples.emplace_back(split.sample(taken, i)).sequence += first_sequence;
    std::ranges::copy(split.notes, std::back_inserter(scored.dataset.notes));
  }
  return scored;
}

}  // namespace tercel
