// Layouts that pair each image with a mask: images/ beside masks/, Pascal VOC, and Cityscapes.

#include <set>

#include "core/base/error.h"
#include "data/dataset/known_classes.h"
#include "data/dataset/layouts.h"
#include "data/dataset/line_lists.h"
#include "data/dataset/mask_coding.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

using Placement = Sequence::Placement;

bool has_folders(const fs::path& folder, const char* first, const char* second) {
  std::error_code unreachable;
  return fs::is_directory(folder / first, unreachable) && fs::is_directory(folder / second, unreachable);
}

// A file's name without its ending, and without any of the words by which sets tell a mask from its image.
std::string paired_name(const fs::path& file) {
  std::string name = file.stem();
  for (const std::string_view word : {"_mask", "_leftImg8bit", "_gtFine_labelIds"}) {
    if (name.ends_with(word)) name.resize(name.size() - word.size());
  }
  return name;
}

// Two trees of the same shape. Each folder of images is a sequence.
void read_pairs(const fs::path& images, const fs::path& masks, Placement placement, LabelBook& labels,
                Recordings& out) {
  std::map<std::string, fs::path> by_name;
  for (fs::path& mask : fs::is_directory(masks) ? list_images(masks) : std::vector<fs::path>()) {
    fs::path& known = by_name[paired_name(mask)];
    if (known.empty() || mask.extension() == ".png") known = std::move(mask);
  }
  Sequence sequence{.placement = placement};
  for (fs::path& image : list_images(images)) {
    if (const auto mask = by_name.find(paired_name(image)); mask != by_name.end()) {
      sequence.samples.push_back(labels.masked_sample(std::move(image), mask->second));
    } else {
      out.skipped.push_back({image, "it has no mask of that name in " + masks.string()});
    }
  }
  if (!sequence.samples.empty()) out.sequences.push_back(std::move(sequence));

  const std::vector<fs::path> folders = list_folders(images);
  const GivenSplit given(folders);
  for (const fs::path& inner : folders) {
    if (given.train && inner == given.test) continue;
    const bool placed = given.train && given.validation && (inner == given.train || inner == given.validation);
    const Placement side = inner == given.train ? Placement::train : Placement::validation;
    read_pairs(inner, masks / inner.filename(), placed ? side : placement, labels, out);
  }
}

// A line is an image's id, or in the augmented list the paths of its image and its mask.
std::vector<std::string> read_voc_ids(const fs::path& list) {
  std::vector<std::string> ids;
  for (ListLine& line : read_lines(list)) {
    std::ranges::replace(line.text, '\\', '/');
    ids.push_back(fs::path(line.text.substr(0, line.text.find_first_of(" \t"))).stem());
  }
  if (ids.empty()) throw InputError("{}: lists no images", list.string());
  return ids;
}

std::vector<std::string> augmented_voc_ids(const fs::path& folder) {
  for (const char* list :
       {"Segmentation/trainaug.txt", "Segmentation/train_aug.txt", "SegmentationAug/train_aug.txt"}) {
    if (fs::exists(folder / "ImageSets" / list)) return read_voc_ids(folder / "ImageSets" / list);
  }
  std::vector<std::string> ids;
  for (const fs::path& mask : list_images(folder / "SegmentationClassAug")) ids.push_back(mask.stem());
  return ids;
}

void read_voc(const fs::path& folder, LabelBook& labels, Recordings& out) {
  const fs::path lists = folder / "ImageSets/Segmentation";
  const fs::path plain = folder / "SegmentationClass", augmented = folder / "SegmentationClassAug";
  // Validation comes first, because the augmented masks cover some of its images too.
  std::set<std::string> taken;
  const auto add = [&](const std::vector<std::string>& ids, Placement placement) {
    Sequence& sequence = out.sequences.emplace_back(Sequence{.placement = placement});
    for (const std::string& id : ids) {
      if (!taken.insert(id).second) continue;
      const std::string mask = id + ".png";
      const bool only_augmented = !fs::exists(plain / mask) && fs::exists(augmented / mask);
      sequence.samples.push_back(
          labels.masked_sample(folder / "JPEGImages" / (id + ".jpg"), (only_augmented ? augmented : plain) / mask));
    }
  };
  add(read_voc_ids(lists / "val.txt"), Placement::validation);
  add(fs::is_directory(augmented) ? augmented_voc_ids(folder) : read_voc_ids(lists / "train.txt"), Placement::train);
}

bool is_voc(const fs::path& folder) { return has_folders(folder, "JPEGImages", "ImageSets/Segmentation"); }
bool is_cityscapes(const fs::path& folder) { return has_folders(folder, cityscapes_images, "gtFine"); }

}  // namespace

bool is_mask_layout(const fs::path& folder) {
  return has_folders(folder, "images", "masks") || is_voc(folder) || is_cityscapes(folder);
}

void read_mask_layout(const fs::path& folder, LabelBook& labels, Recordings& out) {
  if (!labels.mask_label()) {
    throw InputError("{}: holds masks, and the task has no head of type 'segmentation'; other labels need a labels.csv",
                     folder.string());
  }
  const size_t first = out.sequences.size();
  ValueNames values = ValueNames::near(folder);
  if (is_voc(folder)) {
    read_voc(folder, labels, out);
    if (values.names.empty()) values = {voc_classes(), "Pascal VOC"};
  } else if (is_cityscapes(folder)) {
    read_pairs(folder / cityscapes_images, folder / "gtFine", Placement::whole, labels, out);
    values = {cityscapes_classes(), "Cityscapes"};
  } else {
    read_pairs(folder / "images", folder / "masks", Placement::whole, labels, out);
  }
  if (out.sequences.size() == first) throw InputError("{}: no image has a mask of the same name", folder.string());
  code_masks(std::move(values), first, labels, out);
}

}  // namespace tercel
