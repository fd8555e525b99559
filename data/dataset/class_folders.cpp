// The layout with a folder of images per class.

#include "core/base/error.h"
#include "data/dataset/layouts.h"

namespace tercel {

void read_class_folder(const fs::path& folder, const std::vector<fs::path>& images, LabelBook& labels,
                       Recordings& out) {
  const std::string name = folder.filename();
  out.offer(fmt::format("a class folder '{}'", name));

  Sample sample = labels.new_sample({});
  if (const std::optional<size_t> label = labels.only_category(folder.parent_path()))
    sample.labels[*label] = at_place(folder.string(), [&] { return labels.class_id(*label, name); });
  Sequence& sequence = out.sequences.emplace_back();
  sequence.placement = Sequence::Placement::divided;
  for (const fs::path& image : images) sequence.samples.emplace_back(sample).image = image;
}

}  // namespace tercel
