#pragma once

#include "core/base/random.h"
#include "data/sim/render/renderer.h"
#include "data/sim/world.h"

namespace tercel::sim {

// A renderer with a cheap camera's faults. Exposure, blur and the level of noise follow from the seed.
class Camera {
 public:
  Camera(const Lens& lens, Random random);

  // Valid until the next call. The noise is new in every frame.
  const Image& capture(const World& world, const Frame& eye);

 private:
  Renderer renderer_;
  Random random_;
  float exposure_, blur_, noise_;
  std::vector<float> noise_table_, row_;
  Image picture_;
};

}  // namespace tercel::sim
