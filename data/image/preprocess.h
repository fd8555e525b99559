#pragma once

#include <memory>
#include <span>

#include "core/base/config.h"
#include "core/graph/shape.h"
#include "data/image/image.h"

namespace tercel {

namespace frame {
class Resampler;
}

// How a frame of any size becomes a network's input: the config's `input` section. docs/data.md defines each step.
struct Preprocessing {
  enum class Color { rgb, grey };
  enum class Resize { area, bilinear };
  enum class Tomography { none, plain, wrapped };
  // In fractions of the frame, so that it holds for any camera.
  struct Crop {
    double left = 0, top = 0, right = 1, bottom = 1;
  };

  int width = 0;
  int height = 0;
  Color color = Color::rgb;
  Crop crop;
  Resize resize = Resize::area;
  Tomography radon = Tomography::none;
  int frames = 1;            // how many the network sees at once: its window
  bool keep_aspect = false;  // takes the middle of the crop, in the proportions of the input

  static Preprocessing read(const Config& input);

  int channels() const { return color == Color::grey ? 1 : 3; }
  // Of one frame.
  size_t bytes() const { return static_cast<size_t>(width) * height * channels(); }
  size_t window_bytes() const { return bytes() * frames; }
  // Of the model's input, with its batch axis.
  Shape shape() const;
  // The pixels that the crop keeps of a frame of that size.
  Region region(int frame_width, int frame_height) const;
};

// The last step of preprocessing, in place; nothing unless the settings ask for it. Training takes it apart from the
// rest, after augmentation, which would spoil wrapped values.
void apply_radon(const Preprocessing& settings, std::span<uint8_t> pixels);

// Crops, resizes and converts in integer arithmetic, so every machine gives the same bytes in training, evaluation
// and flight. It allocates only when the size or format of the frames changes. Use one per thread.
class Preprocessor {
 public:
  // 0 threads means one for each core.
  explicit Preprocessor(const Preprocessing& settings, int threads = 1);
  Preprocessor(Preprocessor&&) noexcept;
  Preprocessor& operator=(Preprocessor&&) noexcept;
  ~Preprocessor();

  // `out` holds height x width x channels bytes.
  void run(const ImageView& frame, std::span<uint8_t> out);

  const Preprocessing& settings() const { return settings_; }

 private:
  Preprocessing settings_;
  int threads_;
  std::unique_ptr<frame::Resampler> resampler_;
};

}  // namespace tercel
