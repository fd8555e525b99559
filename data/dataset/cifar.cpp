// CIFAR-10's binary files. A record is a class's number, and then a red, a green and a blue plane.

#include "data/dataset/cifar.h"

#include <fstream>

#include "core/base/error.h"
#include "data/dataset/known_classes.h"
#include "data/dataset/layouts.h"
#include "data/dataset/line_lists.h"

namespace tercel {
namespace {

constexpr int side = 32;
constexpr size_t plane_bytes = size_t{side} * side;
constexpr size_t record_bytes = 1 + 3 * plane_bytes;
constexpr const char* test_file = "test_batch.bin";

fs::path training_file(const fs::path& folder, int number) { return folder / fmt::format("data_batch_{}.bin", number); }

}  // namespace

bool is_cifar_folder(const fs::path& folder) {
  std::error_code unreachable;
  return fs::exists(training_file(folder, 1), unreachable) || fs::exists(folder / test_file, unreachable);
}

void read_cifar_file(const fs::path& file, LabelBook& labels, Recordings& out) {
  const std::string bytes = read_file(file);
  if (bytes.empty() || bytes.size() % record_bytes != 0) {
    throw InputError("{}: is cut short, or not of CIFAR-10: its {} bytes are no multiple of {}", file.string(),
                     bytes.size(), record_bytes);
  }
  const fs::path names_file = file.parent_path() / "batches.meta.txt";
  const std::vector<std::string> names = fs::exists(names_file) ? read_class_names(names_file) : cifar10_classes();
  const std::optional<size_t> label = labels.only_category(file);
  out.offer("CIFAR-10's classes");
  Sequence& sequence = out.sequences.emplace_back(Sequence{.placement = Sequence::Placement::divided});
  for (size_t record = 0; record < bytes.size() / record_bytes; ++record) {
    Sample& sample = sequence.samples.emplace_back(labels.new_sample(file));
    sample.record = record;
    const size_t value = static_cast<uint8_t>(bytes[record * record_bytes]);
    if (value >= names.size())
      throw InputError("{}: its class is {}, and there are {}", sample.name(), value, names.size());
    if (label) sample.labels[*label] = at_place(file.string(), [&] { return labels.class_id(*label, names[value]); });
  }
}

void read_cifar_folder(const fs::path& folder, LabelBook& labels, Recordings& out) {
  constexpr int training_files = 5;
  const bool is_split = fs::exists(folder / test_file);
  const auto read = [&](const fs::path& file, Sequence::Placement placement) {
    if (!fs::exists(file)) return;
    read_cifar_file(file, labels, out);
    if (is_split) out.sequences.back().placement = placement;
  };
  for (int number = 1; number <= training_files; ++number)
    read(training_file(folder, number), Sequence::Placement::train);
  read(folder / test_file, Sequence::Placement::validation);
}

Image read_cifar_image(const fs::path& file, size_t record) {
  std::array<char, record_bytes> bytes{};
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(record * record_bytes)).read(bytes.data(), bytes.size()))
    throw InputError("{}: cannot read its image {}", file.string(), record);
  Image image(side, side, 3);
  for (size_t i = 0; i < 3 * plane_bytes; ++i) image.at(0, 0)[i] = bytes[1 + i % 3 * plane_bytes + i / 3];
  return image;
}

}  // namespace tercel
