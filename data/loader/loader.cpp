#include "data/loader/loader.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"

namespace tercel {

void check_options(const DataOptions& options, const Dataset& dataset) {
  const Sampler sampler(dataset, options.balance);
  const Augmenter augmenter(options.augment, dataset.labels);
}

Loader::Loader(const CachedDataset& data, const DataOptions& options, const Settings& settings)
    : data_(data),
      settings_(settings),
      sampler_(data.dataset(), options.balance),
      augmenter_(options.augment, data.dataset().labels) {
  if (settings.batch < 1) throw InputError("a batch needs at least one sample, not {}", settings.batch);
}

int64_t Loader::steps_per_epoch() const {
  return (std::ssize(data_.dataset().train) + settings_.batch - 1) / settings_.batch;
}

void Loader::fill(int64_t epoch, int64_t step, std::span<uint8_t> images, std::span<float> labels,
                  std::span<float> masks) {
  const Preprocessing& input = data_.preprocessing();
  const size_t image_bytes = input.window_bytes();
  const size_t mask_size = masks.size() / settings_.batch;
  const size_t label_count = data_.dataset().labels.size();
  if (images.size() != settings_.batch * image_bytes || labels.size() != settings_.batch * label_count) {
    throw Error("a batch takes {} bytes and {} labels, but its buffers hold {} and {}", settings_.batch * image_bytes,
                settings_.batch * label_count, images.size(), labels.size());
  }
  const Random random = Random(settings_.seed).fork("loader").fork(epoch);
  if (epoch != epoch_of_order_) {
    order_ = sampler_.draw_epoch(random.fork("order"));
    epoch_of_order_ = epoch;
  }
  const Random variations = random.fork("augment");
  parallel_for(settings_.batch, settings_.threads, [&](int64_t i) {
    const size_t draw = step * settings_.batch + i;
    const size_t index = order_[draw % order_.size()];
    const std::span<float> sample_labels = labels.subspan(i * label_count, label_count);
    std::ranges::copy(data_.dataset().train[index].labels, sample_labels.begin());
    const Variation variation =
        augmenter_.vary(variations.fork(draw), data_.image(Subset::train, index), sample_labels);
    for (int frame = 0; frame < input.frames; ++frame) {
      const std::span<uint8_t> pixels = images.subspan(i * image_bytes + frame * input.bytes(), input.bytes());
      variation.apply(data_.image(Subset::train, index, input.frames - 1 - frame), pixels);
      apply_radon(input, pixels);
    }
    if (mask_size > 0)
      augmenter_.apply_to_mask(variation, data_.mask(Subset::train, index), masks.subspan(i * mask_size, mask_size));
  });
}

}  // namespace tercel
