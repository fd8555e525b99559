#include "data/dataset/mask_coding.h"

#include <span>

#include "core/base/error.h"
#include "data/dataset/line_lists.h"
#include "data/image/listing.h"
#include "data/image/mask.h"
#include "data/image/mask_codec.h"

namespace tercel {
namespace {

// In how many of some masks each value occurs.
struct Survey {
  std::array<size_t, 256> masks_with{};
  size_t masks = 0;

  Survey(const std::vector<Sample*>& samples, size_t most) {
    const size_t count = std::min(samples.size(), most);
    for (size_t i = 0; i < count; ++i) {
      Image mask;
      try {
        mask = read_mask(samples[i * samples.size() / count]->mask);
      } catch (const InputError&) {
        continue;  // it is named when the images are decoded
      }
      std::array<bool, 256> occurs{};
      for (const uint8_t value : mask.pixels()) occurs[value] = true;
      for (size_t value = 0; value < occurs.size(); ++value) masks_with[value] += occurs[value];
      ++masks;
    }
  }

  bool black_and_white() const {
    return masks_with.back() > 0 && std::all_of(&masks_with[1], &masks_with.back(), std::logical_not());
  }
  bool in_most(size_t value) const { return masks_with[value] > 1 && 2 * masks_with[value] > masks; }
};

bool is_numeral(const std::string& name) { return name.find_first_not_of("0123456789") == std::string::npos; }

// For a set that has no names: the head's list in its order, or else the values themselves.
ValueNames fallback_names(const LabelSpec& label, const std::vector<Sample*>& samples) {
  if (!std::ranges::all_of(label.classes, is_numeral)) return {label.classes, "the head's list of classes"};
  const Survey survey(samples, samples.size());
  size_t count = 2;
  for (size_t value = count; value < unlabelled; ++value) count = survey.masks_with[value] > 0 ? value + 1 : count;
  ValueNames values{.origin = "the head's list of classes"};
  for (size_t value = 0; value < count; ++value) values.names.push_back(std::to_string(value));
  return values;
}

bool means_unlabelled(const std::string& name) {
  const std::string word = lower_case(name);
  return word.empty() || word == "void" || word == "unlabelled" || word == "unlabeled" || word == "ignore";
}

int class_for(const std::string& name, size_t label, LabelBook& labels) {
  const LabelSpec& wanted = labels.labels()[label];
  const bool listed = std::ranges::contains(wanted.classes, name);
  if (!listed && means_unlabelled(name)) return unlabelled;
  if (!listed && !wanted.others.empty()) return static_cast<int>(labels.class_id(label, wanted.others));
  // Such a value may never occur, and where it does its file is named.
  if (!listed && !wanted.classes.empty() && is_numeral(name)) return MaskCoding::unknown;
  const auto id = static_cast<int>(labels.class_id(label, name));
  if (id >= unlabelled) throw InputError("masks can have at most {} classes", unlabelled);
  return id;
}

// Two ways of saving masks that are common, and that show in the masks themselves.
void follow_conventions(const ValueNames& values, const std::vector<Sample*>& samples, MaskCoding& coding,
                        std::vector<std::string>& notes) {
  constexpr size_t masks_surveyed = 32;
  const Survey survey(samples, masks_surveyed);
  const size_t count = values.names.size();
  std::string note;
  if (count == 2 && survey.black_and_white() && Survey(samples, samples.size()).black_and_white()) {
    coding.class_of.back() = coding.class_of[1];
    note = fmt::format("the masks are black and white, so white is taken as '{}'", values.names[1]);
  } else if (count < unlabelled && coding.class_of[count] == MaskCoding::unknown && survey.in_most(count)) {
    if (survey.masks_with[0] == 0 && Survey(samples, samples.size()).masks_with[0] == 0) {
      throw InputError(
          "{}: names the values 0 to {}, but no mask has 0 and most have {}; if they count from 1, put 'unlabelled' "
          "first",
          values.origin, count - 1, count);
    }
    coding.class_of[count] = unlabelled;
    note = fmt::format(
        "most masks have the value {}, one past the classes of {}, so it is taken as unlabelled; if that list lacks a "
        "background at 0, add it",
        count, values.origin);
  }
  if (!note.empty() && !std::ranges::contains(notes, note)) notes.push_back(note);
}

}  // namespace

ValueNames ValueNames::near(const fs::path& folder) {
  const fs::path place = fs::absolute(folder / "").lexically_normal().parent_path();
  for (const fs::path& file : {place / "classes.txt", place.parent_path() / "classes.txt"}) {
    if (fs::exists(file)) return {read_class_names(file), file.string()};
  }
  return {};
}

void code_masks(ValueNames values, size_t first, LabelBook& labels, Recordings& out) {
  std::vector<Sample*> samples;
  for (Sequence& sequence : std::span(out.sequences).subspan(first)) {
    for (Sample& sample : sequence.samples) {
      if (!sample.mask.empty()) samples.push_back(&sample);
    }
  }
  const std::optional<size_t> label = labels.mask_label();
  if (!label || samples.empty()) return;
  const LabelSpec& wanted = labels.labels()[*label];
  if (values.names.empty()) values = fallback_names(wanted, samples);

  const auto coding = std::make_shared<MaskCoding>(MaskCoding{.origin = values.origin});
  coding->class_of.fill(MaskCoding::unknown);
  coding->class_of.back() = unlabelled;
  for (const int value : wanted.ignore) coding->class_of.at(value) = unlabelled;
  for (size_t value = 0; value < std::min(values.names.size(), coding->class_of.size()); ++value) {
    if (std::ranges::contains(wanted.ignore, static_cast<int>(value))) continue;
    coding->class_of[value] = at_place(values.origin, [&] { return class_for(values.names[value], *label, labels); });
  }
  if (wanted.ignore.empty()) follow_conventions(values, samples, *coding, out.notes);
  for (Sample* sample : samples) sample->coding = coding;
}

void to_classes(Image& mask, const Sample& sample) {
  for (int y = 0; y < mask.height(); ++y) {
    uint8_t* row = mask.at(0, y);
    for (int x = 0; x < mask.width(); ++x) {
      const int id = sample.coding->class_of[row[x]];
      if (id == MaskCoding::unknown) {
        throw InputError(
            "{}: the pixel at ({}, {}) is {}, which is no class of {}; if it means unlabelled, add it to the head's "
            "'ignore'",
            sample.mask.string(), x, y, row[x], sample.coding->origin);
      }
      row[x] = static_cast<uint8_t>(id);
    }
  }
}

Image read_class_mask(const Sample& sample) {
  Image mask = read_mask(sample.mask);
  to_classes(mask, sample);
  return mask;
}

}  // namespace tercel
