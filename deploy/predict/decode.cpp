#include "deploy/predict/decode.h"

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

// The first of equals.
template <class Logit>
uint8_t likeliest(int classes, const Logit& logit) {
  int best = 0;
  float most = -INFINITY;
  for (int k = 0; k < classes; ++k) {
    const float value = logit(k);
    best = value > most ? k : best;
    most = std::max(most, value);
  }
  return static_cast<uint8_t>(best);
}

uint8_t likeliest_between(const OutputMap& logits, const Between& row, const Between& column) {
  const auto along = [&](int y, int k) {
    const float left = logits.at(y, column.low)[k];
    return left + (logits.at(y, column.high)[k] - left) * column.share;
  };
  return likeliest(logits.channels, [&](int k) {
    const float upper = along(row.low, k);
    return upper + (along(row.high, k) - upper) * row.share;
  });
}

float sigmoid_of(float value) { return 1 / (1 + std::exp(-value)); }

}  // namespace

Image likeliest_classes(const OutputMap& logits, int width, int height) {
  Image own(logits.columns, logits.rows, 1);
  uint8_t* next = own.at(0, 0);
  for (const float* pixel = logits.values.data(); pixel != logits.values.data() + logits.size();
       pixel += logits.channels)
    *next++ = likeliest(logits.channels, [&](int k) { return pixel[k]; });
  if (width == logits.columns && height == logits.rows) return own;

  std::vector<Between> columns;
  columns.reserve(width);
  for (int x = 0; x < width; ++x) columns.emplace_back(x, logits.columns, width);
  Image mask(width, height, 1);
  next = mask.at(0, 0);
  for (int y = 0; y < height; ++y) {
    const Between row(y, logits.rows, height);
    const uint8_t *upper = own.at(0, row.low), *lower = own.at(0, row.high);
    for (const Between& column : columns) {
      // A class that wins at four corners wins between them, so only the borders are interpolated.
      const uint8_t k = upper[column.low];
      const bool agreed = k == upper[column.high] && k == lower[column.low] && k == lower[column.high];
      *next++ = agreed ? k : likeliest_between(logits, row, column);
    }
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

void class_shares(const OutputMap& output, std::span<float> shares) {
  const Image decoded = output.mask.empty() ? likeliest_classes(output, output.columns, output.rows) : Image();
  const std::span mask = output.mask.empty() ? std::span(decoded.pixels()) : output.mask;
  std::array<int64_t, 256> counts{};
  for (const uint8_t k : mask) ++counts[k];
  for (size_t k = 0; k < shares.size(); ++k)
    shares[k] = static_cast<float>(counts.at(k)) / static_cast<float>(mask.size());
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
