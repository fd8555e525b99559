#include "data/sim/camera.h"

namespace tercel::sim {
namespace {

// Each row takes its noise from a random place in a table, which is many times faster than drawing it.
constexpr int noise_offsets = 4096;

}  // namespace

Camera::Camera(const Lens& lens, Random random)
    : renderer_(lens),
      random_(random),
      exposure_(random_.uniform(0.85F, 1.15F)),
      blur_(random_.uniform(0.05F, 0.25F)),
      noise_(random_.uniform(0.5F, 4)),
      noise_table_(noise_offsets + 3 * lens.width),
      row_(3 * (lens.width + 2)),
      picture_(lens.width, lens.height, 3) {
  for (float& value : noise_table_) value = noise_ * random_.normal();
}

const Image& Camera::capture(const World& world, const Frame& eye) {
  renderer_.render(world.scene, world.moving_meshes(), eye);
  const Image& sharp = renderer_.colour();
  const int size = 3 * sharp.width();
  const float side = blur_, middle = 1 - 2 * blur_, exposure = exposure_;
  float* row = row_.data() + 3;
  for (int y = 0; y < sharp.height(); ++y) {
    const uint8_t *above = sharp.at(0, std::max(y - 1, 0)), *here = sharp.at(0, y),
                  *below = sharp.at(0, std::min(y + 1, sharp.height() - 1));
    for (int i = 0; i < size; ++i)
      row[i] = exposure * (middle * static_cast<float>(here[i]) + side * static_cast<float>(above[i] + below[i]));
    std::copy_n(row, 3, row - 3);
    std::copy_n(row + size - 3, 3, row + size);
    const float* noise = &noise_table_[random_.integer(0, noise_offsets)];
    uint8_t* out = picture_.at(0, y);
    for (int i = 0; i < size; ++i)
      out[i] = std::clamp(static_cast<int>(middle * row[i] + side * (row[i - 3] + row[i + 3]) + noise[i]), 0, 255);
  }
  return picture_;
}

}  // namespace tercel::sim
