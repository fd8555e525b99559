#pragma once

#include <map>
#include <mutex>

#include "data/image/image.h"
#include "deploy/predict/output_map.h"
#include "train/metrics.h"
#include "train/team.h"

namespace tercel {

// Scores masks one at a time, and keeps only counts. Its metrics are the loss; `miou` from one confusion matrix over
// all samples; `image_miou`, the mean of each sample's own; and the `accuracy` of the pixels. A class that is neither
// present nor predicted is left out of a mean. The constant guess is the commonest class everywhere.
class MaskScorer {
 public:
  explicit MaskScorer(size_t classes) : classes_(classes), confusion_(classes * classes) {}

  // From any thread, in any order. `truth` and `predicted` have one size, and `input_truth` that of the logits.
  void add(size_t sample, const Image& truth, const Image& predicted, const ImageView& input_truth,
           const OutputMap& logits);
  // Takes in what the other ranks have added.
  void gather(const Team& team);

  // Those with a labelled pixel, in order.
  std::vector<size_t> samples() const;
  Score score() const;

 private:
  struct Tally {
    double miou = 0;
    double loss_sum = 0, loss_pixels = 0;
    std::vector<double> class_pixels;
  };

  size_t classes_;
  std::mutex mutex_;
  std::vector<int64_t> confusion_;
  std::map<size_t, Tally> tallies_;
};

// From counts at [actual][predicted]. NaN for a class that is neither present nor predicted.
std::vector<double> class_ious(const std::vector<int64_t>& confusion, size_t classes);

}  // namespace tercel
