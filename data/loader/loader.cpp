#include "data/loader/loader.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"

namespace tercel {

void check_options(const DataOptions& options, const Dataset& dataset) {
  const Sampler sampler(dataset, options.balance);
  const LabelMirror mirror(options.augment, dataset.labels);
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

void Loader::fill(int64_t epoch, int64_t step, std::span<uint8_t> images, std::span<float> labels) {
  const size_t image_bytes = data_.preprocessing().bytes();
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
    augmenter_.apply(variations.fork(draw), data_.image(Subset::train, index),
                     images.subspan(i * image_bytes, image_bytes), sample_labels);
  });
}

}  // namespace tercel
