#include "data/loader/cached_dataset.h"

#include <xxhash.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"
#include "data/dataset/cifar.h"
#include "data/dataset/mask_coding.h"
#include "data/image/codec.h"
#include "data/image/mask.h"
#include "data/image/mask_codec.h"
#include "data/loader/pixel_store.h"
#include "data/pose.h"

namespace tercel {
namespace {

// Enough to keep the threads busy, and few enough for a lively progress bar and a prompt Ctrl-C.
constexpr size_t images_per_thread_and_report = 32;

template <class T>
uint64_t hash_of(const std::vector<T>& values, uint64_t seed) {
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(T), seed);
}

// What fills one slot: a sample, or a frame of its lead-in.
struct Frame {
  Subset side;
  Sample* sample;
  const fs::path* lead_in = nullptr;
  bool starts_run = false;

  uint64_t hash = 0;  // of the pixels and the labels
  std::optional<Skipped> failure;
  std::vector<int64_t> class_pixels;
};

std::vector<Frame> list_frames(Dataset& dataset, int window) {
  std::vector<Frame> frames;
  for (const Subset side : {Subset::train, Subset::validation}) {
    const Sample* earlier = nullptr;
    for (Sample& sample : side == Subset::train ? dataset.train : dataset.validation) {
      const size_t first = frames.size();
      for (const fs::path& file : std::span(sample.lead_in).last(std::min<size_t>(sample.lead_in.size(), window - 1)))
        frames.push_back({side, &sample, &file});
      frames.push_back({side, &sample});
      frames[first].starts_run = !earlier || !sample.follows(*earlier);
      earlier = &sample;
    }
  }
  return frames;
}

// What the crop leaves of the box. If it leaves nothing, the picture has no object.
void fit_pose(std::span<float> labels, const Sample& sample, const Region& region) {
  Pose pose = Pose::from_labels(labels);
  if (!pose.found()) return;
  constexpr Box whole{0, 0, 1, 1};
  if (pose.box.to_fractions({0, 0, sample.width, sample.height}).intersection(whole).area() == 0)
    throw InputError("{}: its box lies outside its {}x{} pixels", sample.name(), sample.width, sample.height);
  pose.box = pose.box.to_fractions(region).intersection(whole);
  std::ranges::copy(pose.labels(), labels.begin());
  if (pose.box.area() > 0) return;
  std::ranges::fill(labels, NAN);
  labels[0] = 0;
}

// A slot holds a frame's pixels, and then its mask if the task has masks.
class Decoder {
 public:
  Decoder(const Dataset& dataset, const Preprocessing& input)
      : input_(input),
        labels_(dataset.labels),
        mask_(find_kind(labels_, LabelSpec::Kind::mask)),
        pose_(find_kind(labels_, LabelSpec::Kind::object)) {
    input_.radon = Preprocessing::Tomography::none;
  }

  size_t slot_bytes() const { return input_.bytes() + (mask_ ? static_cast<size_t>(input_.width) * input_.height : 0); }
  size_t mask_classes() const { return mask_ ? labels_[*mask_].classes.size() : 0; }

  void decode(Frame& frame, PixelStore& store, size_t slot) const {
    Sample& sample = *frame.sample;
    const fs::path* file = frame.lead_in ? frame.lead_in : &sample.image;
    const bool has_mask = !frame.lead_in && !sample.mask.empty();
    Image image, mask;
    try {
      image = sample.record ? read_cifar_image(*file, *sample.record) : read_image(*file);
      if (has_mask) mask = read_mask(*(file = &sample.mask));
    } catch (const InputError& error) {
      const std::string message = error.what();
      const std::string place = file->string() + ": ";
      frame.failure = {*file, message.substr(message.starts_with(place) ? place.size() : 0)};
      return;
    }
    std::vector<uint8_t> bytes(slot_bytes(), unlabelled);
    Preprocessor(input_).run(image, std::span(bytes).first(input_.bytes()));
    if (!frame.lead_in) {
      sample.width = image.width();
      sample.height = image.height();
      const Region region = input_.region(sample.width, sample.height);
      if (pose_) fit_pose(std::span(sample.labels).subspan(*pose_, Pose::label_count), sample, region);
      if (has_mask) frame.class_pixels = fit_mask(mask, sample, region, std::span(bytes).subspan(input_.bytes()));
    }
    store.write(slot, bytes);
    frame.hash = frame.lead_in ? hash_of(bytes, 0) : hash_of(sample.labels, hash_of(bytes, 0));
  }

 private:
  // Returns how many pixels each class has.
  std::vector<int64_t> fit_mask(Image& mask, const Sample& sample, const Region& region, std::span<uint8_t> out) const {
    if (mask.width() != sample.width || mask.height() != sample.height) {
      throw InputError("{}: the mask is {}x{}, and its image {} is {}x{}", sample.mask.string(), mask.width(),
                       mask.height(), sample.image.filename().string(), sample.width, sample.height);
    }
    to_classes(mask, sample);
    resize_mask(mask, region, input_.width, input_.height, out);
    std::vector<int64_t> counts(mask_classes());
    for (const uint8_t id : out) {
      if (id != unlabelled) ++counts[id];
    }
    return counts;
  }

  Preprocessing input_;
  const std::vector<LabelSpec>& labels_;
  std::optional<size_t> mask_, pose_;
};

void decode_all(std::vector<Frame>& frames, const Decoder& decoder, const CacheOptions& options, PixelStore& store) {
  for (size_t done = 0; done < frames.size();) {
    const size_t count = std::min(images_per_thread_and_report * options.threads, frames.size() - done);
    parallel_for(count, options.threads, [&](int64_t i) { decoder.decode(frames[done + i], store, done + i); });
    done += count;
    if (options.progress) options.progress(done, frames.size());
  }
}

// So many point to a wrong path or a broken copy, not to a few dropped frames.
void refuse_heavy_loss(std::span<const Skipped> unreadable, size_t total) {
  if (unreadable.size() * 10 <= total) return;
  std::string examples;
  for (const Skipped& skipped : unreadable.first(std::min<size_t>(unreadable.size(), 3))) {
    examples += fmt::format("\n  {}: {}", skipped.file.string(), skipped.reason);
  }
  throw InputError("{} of {} images cannot be read, which is more than a tenth; among them:{}", unreadable.size(),
                   total, examples);
}

}  // namespace

CachedDataset::CachedDataset(Dataset dataset, const Preprocessing& preprocessing, const CacheOptions& options)
    : dataset_(std::move(dataset)), preprocessing_(preprocessing) {
  std::vector<Frame> frames = list_frames(dataset_, preprocessing.frames);
  const Decoder decoder(dataset_, preprocessing);
  store_ = std::make_shared<PixelStore>(frames.size(), decoder.slot_bytes(), options.memory_mb);
  decode_all(frames, decoder, options, *store_);

  const size_t skipped_before = dataset_.skipped.size();
  std::vector<Sample> train, validation;
  dataset_.train_pixels = dataset_.validation_pixels = std::vector<int64_t>(decoder.mask_classes());
  size_t earliest = 0;
  for (size_t slot = 0; slot < frames.size(); ++slot) {
    const Frame& frame = frames[slot];
    if (frame.starts_run) earliest = slot;
    if (frame.failure) {
      dataset_.skipped.push_back(*frame.failure);
      earliest = slot + 1;
      continue;
    }
    const bool trains = frame.side == Subset::train;
    fingerprint_ = hash_of<uint64_t>({frame.hash, trains, preprocessing.frames > 1 && slot == earliest}, fingerprint_);
    if (frame.lead_in) continue;
    const Sample& sample = (trains ? train : validation).emplace_back(std::move(*frame.sample));
    const double aspect = static_cast<double>(sample.width) / sample.height;
    frame_aspect_ = slots_.empty() || aspect == frame_aspect_ ? aspect : 0;
    slots_.push_back({slot, earliest});
    for (size_t k = 0; k < frame.class_pixels.size(); ++k)
      (trains ? dataset_.train_pixels : dataset_.validation_pixels)[k] += frame.class_pixels[k];
  }
  dataset_.train = std::move(train);
  dataset_.validation = std::move(validation);
  refuse_heavy_loss(std::span(dataset_.skipped).subspan(skipped_before), frames.size());
  if (preprocessing.frames > 1 && std::ranges::all_of(frames, &Frame::starts_run)) {
    dataset_.notes.emplace_back(
        "these images are stills, so each fills a whole window; to learn from motion, list flights in a labels.csv");
  }
}

std::span<const uint8_t> CachedDataset::pixels(Subset subset, size_t index, int age) const {
  const auto [own, earliest] = slots_[dataset_.position(subset, index)];
  return store_->read(own - std::min<size_t>(age, own - earliest)).first(preprocessing_.bytes());
}

ImageView CachedDataset::image(Subset subset, size_t index, int age) const {
  return ImageView::packed(pixels(subset, index, age).data(), preprocessing_.width, preprocessing_.height,
                           preprocessing_.channels());
}

ImageView CachedDataset::mask(Subset subset, size_t index) const {
  const std::span<const uint8_t> slot = store_->read(slots_[dataset_.position(subset, index)].own);
  if (slot.size() == preprocessing_.bytes()) throw Error("a mask was asked for, but the task has none");
  return ImageView::packed(&slot[preprocessing_.bytes()], preprocessing_.width, preprocessing_.height, 1);
}

void CachedDataset::fill_input(Subset subset, size_t index, std::span<uint8_t> out) const {
  for (int frame = 0; frame < preprocessing_.frames; ++frame) {
    const std::span<uint8_t> place = out.subspan(frame * preprocessing_.bytes(), preprocessing_.bytes());
    std::ranges::copy(pixels(subset, index, preprocessing_.frames - 1 - frame), place.begin());
    apply_radon(preprocessing_, place);
  }
}

bool CachedDataset::on_disk() const { return store_->on_disk(); }

}  // namespace tercel
