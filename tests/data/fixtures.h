#pragma once

#include <cmath>

#include "core/base/random.h"
#include "data/dataset/dataset.h"
#include "data/image/image.h"
#include "tests/support/support.h"

namespace tercel {

inline const LabelSpec steering_label = {"steering"};
inline const LabelSpec collision_label = {"collision", LabelSpec::Kind::flag};
inline const LabelSpec class_label = {"class", LabelSpec::Kind::category};

// `level` is called with x, y and the channel.
template <class Level>
Image painted(int width, int height, int channels, const Level& level) {
  Image image(width, height, channels);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c) image.at(x, y)[c] = static_cast<uint8_t>(level(x, y, c));
    }
  }
  return image;
}

inline Image row_of(const std::vector<int>& levels) {
  return painted(static_cast<int>(levels.size()), 1, 1, [&](int x, int, int) { return levels[x]; });
}

inline Image noise(int width, int height, int channels, uint64_t seed = 1) {
  Random random(seed);
  return painted(width, height, channels, [&](int, int, int) { return random.integer(0, 255); });
}

inline int largest_difference(const Image& a, const Image& b) {
  if (a.width() != b.width() || a.height() != b.height() || a.channels() != b.channels()) return 256;
  int largest = 0;
  for (size_t i = 0; i < a.pixels().size(); ++i) largest = std::max(largest, std::abs(a.pixels()[i] - b.pixels()[i]));
  return largest;
}

// Unlike write_file it does not wait for the disk, which matters for hundreds of files.
inline void put_file(const fs::path& path, std::string_view bytes = "") {
  fs::create_directories(path.parent_path());
  std::FILE* file = std::fopen(path.c_str(), "wb");
  ASSERT_NE(file, nullptr) << path;
  std::fwrite(bytes.data(), 1, bytes.size(), file);
  std::fclose(file);
}

inline std::vector<float> values_of(const std::vector<Sample>& samples, size_t label = 0) {
  std::vector<float> values;
  values.reserve(samples.size());
  for (const Sample& sample : samples) values.push_back(sample.labels[label]);
  return values;
}

}  // namespace tercel
