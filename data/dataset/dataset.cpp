#include "data/dataset/dataset.h"

#include <cmath>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "data/dataset/layouts.h"
#include "data/dataset/split.h"

namespace tercel {
namespace {

bool is_unlabelled(const Sample& sample) {
  return !sample.labels.empty() && std::ranges::all_of(sample.labels, [](float value) { return std::isnan(value); });
}

// A sequence model still sees them, as the lead-in of the next sample.
void drop_unlabelled(Sequence& sequence) {
  std::vector<Sample> kept;
  std::vector<fs::path> lead_in;
  int last_frame = -1;
  for (Sample& sample : sequence.samples) {
    if (std::exchange(last_frame, sample.frame) + 1 != sample.frame) lead_in.clear();
    if (is_unlabelled(sample)) {
      lead_in.push_back(std::move(sample.image));
    } else {
      kept.emplace_back(std::move(sample)).lead_in = std::exchange(lead_in, {});
    }
  }
  sequence.samples = std::move(kept);
}

void drop_unlabelled(std::vector<Sequence>& sequences) {
  for (Sequence& sequence : sequences) drop_unlabelled(sequence);
  std::erase_if(sequences, [](const Sequence& sequence) { return sequence.samples.empty(); });
}

// Each path is split by itself, so paths that overlap could validate on what they train on.
void refuse_leaks(const Dataset& dataset) {
  const auto place = [](const Sample& sample) { return fs::absolute(sample.name()).lexically_normal(); };
  std::set<fs::path> held_out;
  for (const Sample& sample : dataset.validation) held_out.insert(place(sample));
  for (const Sample& sample : dataset.train) {
    if (held_out.contains(place(sample)))
      throw InputError("{}: two data paths hold this image, and would both train and validate on it", sample.name());
  }
}

}  // namespace

std::optional<size_t> find_kind(const std::vector<LabelSpec>& labels, LabelSpec::Kind kind) {
  const auto found = std::ranges::find(labels, kind, &LabelSpec::kind);
  return found == labels.end() ? std::nullopt : std::optional<size_t>(found - labels.begin());
}

std::string Sample::name() const { return record ? fmt::format("{}#{}", image.string(), *record) : image.string(); }

bool Sample::follows(const Sample& earlier) const {
  return earlier.frame >= 0 && sequence == earlier.sequence && frame == earlier.frame + 1 + std::ssize(lead_in);
}

size_t Dataset::size(Subset subset) const {
  return (subset == Subset::validation ? 0 : train.size()) + (subset == Subset::train ? 0 : validation.size());
}

size_t Dataset::position(Subset subset, size_t index) const {
  if (index >= size(subset)) throw Error("sample {} was asked for, but there are {}", index, size(subset));
  return subset == Subset::validation ? train.size() + index : index;
}

const Sample& Dataset::sample(Subset subset, size_t index) const {
  const size_t at = position(subset, index);
  return at < train.size() ? train[at] : validation[at - train.size()];
}

Dataset read_dataset(const std::vector<fs::path>& paths, std::vector<LabelSpec> labels, double validation_fraction) {
  if (paths.empty()) throw InputError("no data was given: pass --data, or set data.path in the config");
  Dataset dataset{.labels = labels};
  LabelBook book(std::move(labels));
  for (const fs::path& path : paths) {
    Recordings recordings = read_recordings(path, book);
    drop_unlabelled(recordings.sequences);
    if (recordings.sequences.empty()) {
      throw InputError("{}: no image has a value for {}; it has {}", path.string(),
                       join(label_names(dataset.labels), " or "),
                       recordings.offered.empty() ? "no labels" : join(recordings.offered));
    }
    for (Sequence& sequence : recordings.sequences) {
      for (Sample& sample : sequence.samples) sample.path_index = &path - paths.data();
    }
    split_sequences(std::move(recordings.sequences), validation_fraction, dataset);
    std::ranges::move(recordings.skipped, std::back_inserter(dataset.skipped));
    std::ranges::move(recordings.notes, std::back_inserter(dataset.notes));
  }
  if (paths.size() > 1) refuse_leaks(dataset);
  book.finish(dataset);
  return dataset;
}

}  // namespace tercel
