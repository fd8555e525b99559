#include "data/loader/loader.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"

namespace tercel {
namespace {

size_t forms_of_a_sample(const AugmentOptions& augment) {
  if (std::max({augment.shift, augment.rotate, augment.zoom, augment.brightness, augment.contrast}) > 0) return 0;
  return augment.mirror ? 2 : 1;
}

}  // namespace

void check_options(const DataOptions& options, const Dataset& dataset) {
  const Sampler sampler(dataset, options.balance);
  const Augmenter augmenter(options.augment, dataset.labels);
}

Loader::Loader(const CachedDataset& data, const DataOptions& options, const Settings& settings)
    : data_(data),
      settings_(settings),
      sampler_(data.dataset(), options.balance),
      augmenter_(options.augment, data.dataset().labels),
      forms_(forms_of_a_sample(options.augment)) {
  if (settings.batch < 1) throw InputError("a batch needs at least one sample, not {}", settings.batch);
}

int64_t Loader::steps_per_epoch() const {
  return (std::ssize(data_.dataset().train) + settings_.batch - 1) / settings_.batch;
}

size_t Loader::distinct_inputs() const { return forms_ * data_.dataset().train.size(); }

void Loader::fill(int64_t epoch, int64_t step, std::span<uint8_t> images, std::span<float> labels,
                  std::span<float> masks) {
  const Preprocessing& input = data_.preprocessing();
  const int64_t count = settings_.batch / settings_.shares;
  const size_t image_bytes = input.window_bytes();
  const size_t mask_size = masks.size() / count;
  const size_t label_count = data_.dataset().labels.size();
  if (images.size() != count * image_bytes || labels.size() != count * label_count) {
    throw Error("a batch takes {} bytes and {} labels, but its buffers hold {} and {}", count * image_bytes,
                count * label_count, images.size(), labels.size());
  }
  const Random random = Random(settings_.seed).fork("loader").fork(epoch);
  if (epoch != epoch_of_order_) {
    order_ = sampler_.draw_epoch(random.fork("order"));
    epoch_of_order_ = epoch;
  }
  const Random variations = random.fork("augment");
  identities_.resize(count);
  parallel_for(count, settings_.threads, [&](int64_t i) {
    const size_t draw = step * settings_.batch + settings_.share * count + i;
    const size_t index = order_[draw % order_.size()];
    const std::span<float> sample_labels = labels.subspan(i * label_count, label_count);
    std::ranges::copy(data_.dataset().train[index].labels, sample_labels.begin());
    SlotViews frame = data_.read(Subset::train, index);
    const Variation variation = augmenter_.vary(variations.fork(draw), frame.image, sample_labels);
    identities_[i] = index * forms_ + variation.warp.mirror;
    if (mask_size > 0) augmenter_.apply_to_mask(variation, frame.mask, masks.subspan(i * mask_size, mask_size));
    for (int age = 0; age < input.frames; ++age) {
      if (age > 0) frame = data_.read(Subset::train, index, age);
      const std::span<uint8_t> pixels =
          images.subspan((i + 1) * image_bytes - (age + 1) * input.bytes(), input.bytes());
      if (variation == Variation()) {
        std::copy_n(frame.input.pixels, pixels.size(), pixels.begin());
      } else {
        variation.apply(frame.image, pixels);
        apply_radon(input, pixels);
      }
    }
  });
}

}  // namespace tercel
