#include "deploy/predict/decode.h"

#include <utility>

#include "data/image/mask.h"

namespace tercel {
namespace {

// An output pixel lies `share` of the way from one input pixel to the next.
struct Between {
  int low, high;
  float share;

  Between(int output, int inputs, int outputs) {
    const double centre = std::clamp((output + 0.5) * inputs / outputs - 0.5, 0.0, inputs - 1.0);
    low = static_cast<int>(centre);
    high = std::min(low + 1, inputs - 1);
    share = static_cast<float>(centre - low);
  }
};

// Rows of the logits at the new width, with a plane for each class, so that the search for the likeliest vectorises.
class WidenedRows {
 public:
  WidenedRows(const OutputMap& logits, int width) : logits_(logits) {
    for (int x = 0; x < width; ++x) columns_.emplace_back(x, logits.columns, width);
    for (std::vector<float>& planes : planes_) planes.resize(columns_.size() * logits.channels);
  }

  // Two neighbouring rows are kept.
  const float* row(int y) {
    std::vector<float>& planes = planes_[y % 2];
    if (std::exchange(rows_[y % 2], y) == y) return planes.data();
    for (size_t x = 0; x < columns_.size(); ++x) {
      const auto [low, high, share] = columns_[x];
      const std::span left = logits_.at(y, low), right = logits_.at(y, high);
      for (size_t k = 0; k < left.size(); ++k) planes[k * columns_.size() + x] = left[k] + (right[k] - left[k]) * share;
    }
    return planes.data();
  }

 private:
  const OutputMap& logits_;
  std::vector<Between> columns_;
  std::array<std::vector<float>, 2> planes_;
  std::array<int, 2> rows_{-1, -1};
};

float sigmoid_of(float value) { return 1 / (1 + std::exp(-value)); }

}  // namespace

Image likeliest_classes(const OutputMap& logits, int width, int height) {
  Image mask(width, height, 1);
  WidenedRows rows(logits, width);
  std::vector<float> best(width);
  std::vector<int32_t> classes(width);
  for (int y = 0; y < height; ++y) {
    const Between source(y, logits.rows, height);
    const float *upper = rows.row(source.low), *lower = rows.row(source.high);
    std::ranges::fill(best, -INFINITY);
    std::ranges::fill(classes, 0);
    for (int k = 0; k < logits.channels; ++k, upper += width, lower += width) {
      for (int x = 0; x < width; ++x) {
        const float value = upper[x] + (lower[x] - upper[x]) * source.share;
        classes[x] = std::max(classes[x], value > best[x] ? k : 0);
        best[x] = std::max(best[x], value);
      }
    }
    std::ranges::copy(classes, mask.at(0, y));
  }
  return mask;
}

Image mask_of_frame(const OutputMap& logits, const Preprocessing& input, int width, int height) {
  const Region region = input.region(width, height);
  const Image seen = likeliest_classes(logits, region.width, region.height);
  Image mask(width, height, 1);
  std::fill_n(mask.at(0, 0), mask.pixels().size(), unlabelled);
  for (int y = 0; y < region.height; ++y)
    std::copy_n(seen.at(0, y), region.width, mask.at(region.left, region.top + y));
  return mask;
}

void class_shares(const OutputMap& logits, std::span<float> shares) {
  std::array<int64_t, 256> counts{};
  const Image mask = likeliest_classes(logits, logits.columns, logits.rows);
  for (const uint8_t k : mask.pixels()) ++counts[k];
  for (size_t k = 0; k < shares.size(); ++k)
    shares[k] = static_cast<float>(counts.at(k)) / static_cast<float>(mask.pixels().size());
}

Pose likeliest_pose(const Head& head, const OutputMap& grid) {
  int row = 0, column = 0;
  for (int y = 0; y < grid.rows; ++y) {
    for (int x = 0; x < grid.columns; ++x) {
      if (grid.at(y, x)[pose_confidence] <= grid.at(row, column)[pose_confidence]) continue;
      row = y;
      column = x;
    }
  }
  const std::span cell = grid.at(row, column);
  const float x = (static_cast<float>(column) + sigmoid_of(cell[pose_across])) / static_cast<float>(grid.columns);
  const float y = (static_cast<float>(row) + sigmoid_of(cell[pose_down])) / static_cast<float>(grid.rows);
  const float half_width = sigmoid_of(cell[pose_width]) / 2, half_height = sigmoid_of(cell[pose_height]) / 2;
  const std::span turn = cell.subspan(pose_quaternion);
  return {sigmoid_of(cell[pose_confidence]),
          {x - half_width, y - half_height, x + half_width, y + half_height},
          head.has_orientation ? Quaternion{turn[0], turn[1], turn[2], turn[3]}.normalised()
                               : Quaternion{NAN, NAN, NAN, NAN},
          head.has_scale ? cell[pose_scale] : NAN};
}

Pose pose_in_frame(const Head& head, const OutputMap& grid, const Preprocessing& input, int width, int height) {
  Pose pose = likeliest_pose(head, grid);
  pose.box = pose.box.to_pixels(input.region(width, height));
  return pose;
}

}  // namespace tercel
