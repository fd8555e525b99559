#include "train/mask_score.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "data/image/mask.h"

namespace tercel {
namespace {

double total(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double mean_iou(const std::vector<int64_t>& confusion, size_t classes) {
  std::vector<double> ious = class_ious(confusion, classes);
  std::erase_if(ious, [](double iou) { return std::isnan(iou); });
  return ratio(total(ious), static_cast<double>(ious.size()));
}

// Saying `guess` everywhere gives that class its share of the pixels as its IoU, and the others none.
double mean_iou_of_guess(const std::vector<double>& class_pixels, size_t guess) {
  const auto present = std::ranges::count_if(class_pixels, [](double pixels) { return pixels > 0; });
  return ratio(class_pixels[guess], total(class_pixels) * static_cast<double>(present));
}

// A sum of cross-entropies, which takes one logarithm for many pixels.
class CrossEntropy {
 public:
  void add(std::span<const float> logits, size_t truth) {
    float most = logits[0], divisor = 0;
    for (const float logit : logits) most = std::max(most, logit);
    for (const float logit : logits) divisor += std::exp(logit - most);
    sum_ += most - logits[truth];
    divisors_ *= divisor;
    if (divisors_ > 1e300) sum_ += std::log(std::exchange(divisors_, 1));
  }
  double sum() const { return sum_ + std::log(divisors_); }

 private:
  double sum_ = 0, divisors_ = 1;
};

}  // namespace

std::vector<double> class_ious(const std::vector<int64_t>& confusion, size_t classes) {
  std::vector<double> ious(classes);
  for (size_t k = 0; k < classes; ++k) {
    const int64_t both = confusion[k * classes + k];
    int64_t either = -both;
    for (size_t other = 0; other < classes; ++other)
      either += confusion[k * classes + other] + confusion[other * classes + k];
    ious[k] = either > 0 ? static_cast<double>(both) / static_cast<double>(either) : std::nan("");
  }
  return ious;
}

void MaskScorer::add(size_t sample, const Image& truth, const Image& predicted, const ImageView& input_truth,
                     const OutputMap& logits) {
  std::vector<int64_t> confusion(confusion_.size());
  for (size_t i = 0; i < truth.pixels().size(); ++i) {
    const uint8_t actual = truth.pixels()[i], said = predicted.pixels()[i];
    if (actual != unlabelled && said != unlabelled) ++confusion[actual * classes_ + said];
  }
  Tally tally{.miou = mean_iou(confusion, classes_), .class_pixels = std::vector<double>(classes_)};
  for (size_t i = 0; i < confusion.size(); ++i) tally.class_pixels[i / classes_] += static_cast<double>(confusion[i]);
  if (total(tally.class_pixels) == 0) return;
  CrossEntropy loss;
  for (int y = 0; y < logits.rows; ++y) {
    for (int x = 0; x < logits.columns; ++x) {
      if (input_truth.row(y)[x] == unlabelled) continue;
      loss.add(logits.at(y, x), input_truth.row(y)[x]);
      ++tally.loss_pixels;
    }
  }
  tally.loss_sum = loss.sum();
  const std::scoped_lock lock(mutex_);
  std::ranges::transform(confusion_, confusion, confusion_.begin(), std::plus());
  tallies_[sample] = std::move(tally);
}

void MaskScorer::gather(const Team& team) {
  if (team.size() == 1) return;
  const std::vector<int64_t> confusions = team.gather(confusion_);
  std::ranges::fill(confusion_, 0);
  for (size_t i = 0; i < confusions.size(); ++i) confusion_[i % confusion_.size()] += confusions[i];

  std::vector<double> rows;
  for (const auto& [sample, tally] : tallies_) {
    rows.insert(rows.end(), {static_cast<double>(sample), tally.miou, tally.loss_sum, tally.loss_pixels});
    rows.append_range(tally.class_pixels);
  }
  rows = team.gather(rows);
  for (const double* row = rows.data(); row != rows.data() + rows.size(); row += 4 + classes_) {
    tallies_[static_cast<size_t>(row[0])] = {
        .miou = row[1], .loss_sum = row[2], .loss_pixels = row[3], .class_pixels = {row + 4, row + 4 + classes_}};
  }
}

std::vector<size_t> MaskScorer::samples() const {
  std::vector<size_t> samples;
  samples.reserve(tallies_.size());
  for (const auto& entry : tallies_) samples.push_back(entry.first);
  return samples;
}

Score MaskScorer::score() const {
  Score result{.confusion = confusion_};
  Tally all{.class_pixels = std::vector<double>(classes_)};
  for (const auto& [sample, tally] : tallies_) {
    result.sample_losses.push_back(1 - tally.miou);
    all.miou += tally.miou;
    all.loss_sum += tally.loss_sum;
    all.loss_pixels += tally.loss_pixels;
    std::ranges::transform(all.class_pixels, tally.class_pixels, all.class_pixels.begin(), std::plus());
  }
  const double pixels = total(all.class_pixels);
  const auto images = static_cast<double>(tallies_.size());
  const size_t guess = std::ranges::max_element(all.class_pixels) - all.class_pixels.begin();
  double right = 0, entropy = 0, guessed_mious = 0;
  for (size_t k = 0; k < classes_; ++k) {
    right += static_cast<double>(confusion_[k * classes_ + k]);
    if (const double share = ratio(all.class_pixels[k], pixels); share > 0) entropy -= share * std::log(share);
  }
  for (const auto& [sample, tally] : tallies_) guessed_mious += mean_iou_of_guess(tally.class_pixels, guess);
  const auto named = [&](double loss, double miou, double image_mious, double hits) {
    return Metrics{
        {"loss", loss}, {"miou", miou}, {"image_miou", ratio(image_mious, images)}, {"accuracy", ratio(hits, pixels)}};
  };
  result.metrics = named(ratio(all.loss_sum, all.loss_pixels), mean_iou(confusion_, classes_), all.miou, right);
  result.baseline = named(entropy, mean_iou_of_guess(all.class_pixels, guess), guessed_mious, all.class_pixels[guess]);
  return result;
}

}  // namespace tercel
