// The layout with a folder of images per class.

#include "core/base/error.h"
#include "data/dataset/layouts.h"

namespace tercel {

void read_class_folder(const fs::path& folder, const std::vector<fs::path>& images, LabelBook& labels,
                       Recordings& out) {
  const std::vector<LabelSpec>& wanted = labels.labels();
  if (std::ranges::count(wanted, LabelSpec::Kind::category, &LabelSpec::kind) > 1) {
    throw InputError("{}: class folders give one category, but the task has several; use a labels.csv",
                     folder.parent_path().string());
  }
  const std::string name = folder.filename();
  out.offer(fmt::format("a class folder '{}'", name));

  Sample sample = labels.new_sample({});
  for (size_t label = 0; label < wanted.size(); ++label) {
    if (wanted[label].kind != LabelSpec::Kind::category) continue;
    sample.labels[label] = at_place(folder.string(), [&] { return labels.class_id(label, name); });
  }
  Sequence& sequence = out.sequences.emplace_back();
  sequence.placement = Sequence::Placement::divided;
  for (const fs::path& image : images) sequence.samples.emplace_back(sample).image = image;
}

}  // namespace tercel
