#pragma once

#include "core/base/random.h"
#include "data/image/codec.h"
#include "tests/support/support.h"

namespace tercel {

// A task that a tiny network learns in a second: noisy frames with one upright stripe. `steering` is where it stands,
// `red` says whether it is red or blue, and `width` is thin or thick. Every third frame lacks `red`.
inline void write_stripes(const fs::path& folder, int frames, uint64_t seed = 0) {
  Random random(seed);
  std::string labels = "image,sequence,steering,red,width\n";
  for (int i = 0; i < frames; ++i) {
    Image image(64, 48, 3);
    const auto centre = static_cast<int>(random.integer(8, 55));
    const bool red = random.chance(0.5F), thick = random.chance(0.5F);
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x) {
        for (int c = 0; c < 3; ++c) image.at(x, y)[c] = random.integer(0, 60);
        if (std::abs(x - centre) < (thick ? 8 : 3)) image.at(x, y)[red ? 0 : 2] = 255;
      }
    }
    const std::string name = fmt::format("frame_{}.jpg", i);
    write_file(folder / name, encode_jpeg(image));
    labels += fmt::format("{},{},{},{},{}\n", name, i / 10, (centre - 31.5) / 32, i % 3 ? (red ? "1" : "0") : "",
                          thick ? "thick" : "thin");
  }
  write_file(folder / "labels.csv", labels);
}

inline constexpr const char* stripes_config = R"({
  "model": {"type": "resnet8", "width": 0.25, "dropout": 0.1},
  "input": {"size": [48, 32]},
  "task": {"heads": [{"name": "steering", "type": "regression"}, {"name": "red", "type": "binary"},
                     {"name": "width", "type": "classes"}]},
  "data": {"path": "data", "augment": {"mirror": true, "brightness": 0.1}},
  "train": {"epochs": 4, "batch": 16, "learning_rate": 0.005, "schedule": "cosine"}
})";

}  // namespace tercel
