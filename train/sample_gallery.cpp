#include "train/sample_gallery.h"

#include <numeric>

#include "core/base/error.h"
#include "data/image/draw.h"
#include "deploy/predict/decode.h"
#include "train/pose_score.h"

namespace tercel {
namespace {

constexpr size_t worst_shown = 12, maps_shown = 5;

std::string verdict(const HeadResult& result, size_t i) {
  const Head& head = result.head;
  const auto outputs = std::span(result.outcomes.outputs).subspan(i * head.width(), head.width());
  const auto truths = std::span(result.outcomes.truths).subspan(i * head.labels.size(), head.labels.size());
  if (head.type == Head::Type::classes) {
    const size_t guess = most_likely(outputs);
    return fmt::format("{}, predicted {} ({:.0f}%)\n", head.classes[static_cast<size_t>(truths[0])],
                       head.classes[guess], 100 * outputs[guess]);
  }
  std::string text;
  for (size_t label = 0; label < truths.size(); ++label) {
    if (!std::isnan(truths[label]))
      text += fmt::format("{} {:.3g}, predicted {:.3f}\n", head.labels[label], truths[label], outputs[label]);
  }
  return text;
}

class Gallery {
 public:
  Gallery(Report& report, const HeadResult& result, const CachedDataset& data, Subset subset, Predictor& predictor)
      : report_(report), result_(result), data_(data), subset_(subset), predictor_(predictor) {}

  // `chosen` are places in the outcomes.
  void add(std::string_view title, std::span<const size_t> chosen) {
    const Head::Type type = result_.head.type;
    report_.paragraph(fmt::format("{}{}:", title,
                                  type == Head::Type::segmentation ? ", with the label above and the prediction below"
                                  : type == Head::Type::pose ? ", with the label in white and the prediction in yellow"
                                                             : ", as the network sees them"));
    if (type == Head::Type::segmentation) return add_masks(chosen);
    for (const size_t i : chosen) {
      if (type == Head::Type::pose) {
        add_pose(i);
      } else {
        report_.picture(picture(i), verdict(result_, i) + name(i));
      }
    }
  }

 private:
  size_t sample(size_t i) const { return result_.outcomes.samples[i]; }

  std::string name(size_t i) const {
    const fs::path file = data_.dataset().sample(subset_, sample(i)).name();
    return file.parent_path().filename() / file.filename();
  }

  Image picture(size_t i) const { return in_colour(Image(data_.read(subset_, sample(i)).input)); }

  void add_pose(size_t i) {
    const Pose truth = labelled_pose(result_.outcomes, i), said = predicted_pose(result_.head, result_.outcomes, i);
    Image image = picture(i);
    const auto draw = [&](Pose pose, Rgb colour) {
      pose.box = pose.box.to_pixels({0, 0, image.width(), image.height()});
      if (pose.found()) draw_pose(image, pose, colour);
    };
    draw(truth, {255, 255, 255});
    draw(said, prediction_colour);
    const double degrees = degrees_between(truth.orientation, said.orientation, result_.head.symmetry);
    std::string match = fmt::format("IoU {:.2f}", said.box.iou(truth.box));
    if (!std::isnan(degrees)) match += fmt::format(", {:.0f} degrees off", degrees);
    report_.picture(
        image, fmt::format("{}, confidence {:.2f}\n{}", truth.found() ? match : "no object", said.confidence, name(i)));
  }

  // Evaluation kept no masks, so these few are predicted again.
  void add_masks(std::span<const size_t> chosen) {
    const size_t head =
        std::ranges::find(predictor_.heads(), result_.head.name, &Head::name) - predictor_.heads().begin();
    const auto fill = [&](size_t k, std::span<uint8_t> pixels) {
      data_.fill_input(subset_, sample(chosen[k]), pixels);
    };
    std::vector<Image> masks(chosen.size());
    const auto see = [&](size_t k, std::span<const OutputMap> outputs) {
      masks[k] = likeliest_classes(outputs[head], outputs[head].columns, outputs[head].rows);
    };
    const Predictions again(predictor_, chosen.size(), 1, {fill, see});
    for (size_t k = 0; k < chosen.size(); ++k) {
      const size_t i = chosen[k];
      Image labelled = picture(i), predicted = labelled;
      draw_mask(labelled, data_.mask(subset_, sample(i)));
      draw_mask(predicted, masks[k]);
      Image both(labelled.width(), 2 * labelled.height(), 3);
      std::ranges::copy(predicted.pixels(), std::ranges::copy(labelled.pixels(), both.at(0, 0)).out);
      report_.picture(both, fmt::format("mIoU {:.3f}\n{}", 1 - result_.score.sample_losses[i], name(i)));
    }
  }

  Report& report_;
  const HeadResult& result_;
  const CachedDataset& data_;
  Subset subset_;
  Predictor& predictor_;
};

}  // namespace

void add_gallery(Report& report, const HeadResult& result, const CachedDataset& data, Subset subset,
                 Predictor& predictor) {
  std::vector<size_t> order(result.score.sample_losses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return result.score.sample_losses[i]; });
  const size_t count = std::min(order.size(), result.head.is_map() ? maps_shown : worst_shown);
  Gallery gallery(report, result, data, subset, predictor);
  if (result.head.is_map() && order.size() >= 3 * count)
    gallery.add("Samples of middling score", std::span(order).subspan((order.size() - count) / 2, count));
  gallery.add("The worst samples", std::span(order).first(count));
}

}  // namespace tercel
