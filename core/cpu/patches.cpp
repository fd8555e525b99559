#include "core/cpu/patches.h"

#include <map>
#include <numeric>
#include <ranges>
#include <utility>

namespace tercel::cpu {
namespace {

// Along one axis: (tap, distance from the first input read) for each tap that is not in the padding.
using Taps = std::vector<std::pair<int, int>>;
// Along one axis: (output, its first input) for each output with those taps.
using Outputs = std::vector<std::pair<int, int>>;

// Going backward the taps count from the far end, so that inputs still come in rising order.
std::map<Taps, Outputs> classify(const WindowAxis& axis, bool backward, Range outputs) {
  std::map<Taps, Outputs> classes;
  for (auto output = static_cast<int>(outputs.first); output < outputs.last; ++output) {
    Taps taps;
    int first = 0;
    for (int tap = 0; tap < axis.size; ++tap) {
      const int input = backward ? axis.reader(output, axis.size - 1 - tap) : axis.source(output, tap);
      if (backward ? input < 0 : !axis.holds(input)) continue;
      if (taps.empty()) first = input;
      taps.emplace_back(tap, input - first);
    }
    classes[taps].emplace_back(output, first);
  }
  return classes;
}

// The sizes of what is read, or of what is written.
struct Side {
  Side(const Window& window, bool is_input)
      : depth(is_input ? window.depth.in : window.depth.out),
        height(is_input ? window.height.in : window.height.out),
        width(is_input ? window.width.in : window.width.out),
        channels(is_input ? window.in_channels : window.out_channels) {}

  int offset(int sample, int z, int y, int x) const {
    return (((sample * depth + z) * height + y) * width + x) * channels;
  }
  int depth, height, width, channels;
};

std::vector<Segment> join_segments(const Window& window, const Side& read, const Taps& zs, const Taps& ys,
                                   const Taps& xs) {
  const int length = read.channels / window.groups;
  std::vector<Segment> segments;
  for (const auto& [z_tap, z] : zs) {
    for (const auto& [y_tap, y] : ys) {
      for (const auto& [x_tap, x] : xs) {
        const int tap = (z_tap * window.height.size + y_tap) * window.width.size + x_tap;
        const Segment next{read.offset(0, z, y, x), tap * length, length};
        Segment* last = segments.empty() ? nullptr : &segments.back();
        if (last && last->input + last->length == next.input && last->weight + last->length == next.weight) {
          last->length += length;
        } else {
          segments.push_back(next);
        }
      }
    }
  }
  return segments;
}

std::vector<Pixel> list_pixels(const Side& read, const Side& written, int samples, const Outputs& zs, const Outputs& ys,
                               const Outputs& xs) {
  std::vector<Pixel> pixels;
  for (int sample = 0; sample < samples; ++sample) {
    for (const auto& [z_out, z] : zs) {
      for (const auto& [y_out, y] : ys) {
        for (const auto& [x_out, x] : xs)
          pixels.push_back({read.offset(sample, z, y, x), written.offset(sample, z_out, y_out, x_out)});
      }
    }
  }
  return pixels;
}

}  // namespace

Patches::Patches(const Window& window, bool backward, int bands, int together) : batch_(window.batch) {
  const Side read(window, !backward);
  const Side written(window, backward);
  input_size_ = read.offset(1, 0, 0, 0);
  output_size_ = written.offset(1, 0, 0, 0);
  bands_.resize(std::min(bands, written.height));
  together_ = bands_.size() == 1 ? std::clamp(together, 1, window.batch) : 1;

  const auto depths = classify(window.depth, backward, {0, written.depth});
  const auto columns = classify(window.width, backward, {0, written.width});
  for (int band = 0; band < std::ssize(bands_); ++band) {
    const auto rows = classify(window.height, backward, share_of(written.height, band, std::ssize(bands_)));
    for (const auto& [z_taps, zs] : depths) {
      for (const auto& [y_taps, ys] : rows) {
        for (const auto& [x_taps, xs] : columns) {
          bands_[band].push_back({join_segments(window, read, z_taps, y_taps, x_taps),
                                  list_pixels(read, written, together_, zs, ys, xs),
                                  static_cast<int>(zs.size() * ys.size() * xs.size())});
        }
      }
    }
    first_tables_.push_back(first_tables_.back() + std::ssize(bands_[band]));
  }
}

void Patches::split_segments() {
  for (Table& table : std::views::join(bands_)) {
    for (const Segment& whole : std::exchange(table.segments, {})) {
      for (int i = 0; i < whole.length; ++i) table.segments.push_back({whole.input + i, whole.weight + i, 1});
    }
  }
}

std::vector<std::span<const Segment>> Patches::segment_lists() const {
  std::vector<std::span<const Segment>> lists;
  for (const Table& table : std::views::join(bands_)) lists.emplace_back(table.segments);
  return lists;
}

int64_t sample_bytes(const Window& window) {
  return 4 * (int64_t{window.in_pixels()} * window.in_channels + int64_t{window.out_pixels()} * window.out_channels);
}

int count_bands(const Window& window, int workers, int64_t bytes) {
  const int64_t for_cache = divide_up(sample_bytes(window), bytes);
  // With many samples each, one more or less hardly matters.
  const int multiple = window.batch >= 8 * workers ? 1 : workers / std::gcd(workers, window.batch);
  return static_cast<int>(divide_up(for_cache, multiple) * multiple);
}

}  // namespace tercel::cpu
