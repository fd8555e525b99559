#include "data/image/resize_weights.h"

#include <algorithm>

namespace tercel::frame {
namespace {

// What the weights of an output sum to: the nearest that 16 bits come to one. The model format fixes it.
constexpr int64_t whole_weight = 65535;

int weight_of(int64_t part, int64_t whole) { return static_cast<int>((2 * part * whole_weight + whole) / (2 * whole)); }

// These call add(input, weight) for output i, in order.
void area_weights(int64_t i, int64_t inputs, int64_t outputs, const auto& add) {
  int covered = 0;
  for (int64_t j = i * inputs / outputs; j * outputs < (i + 1) * inputs; ++j) {
    const int through_j = weight_of(std::min((j + 1) * outputs - i * inputs, inputs), inputs);
    add(j, through_j - covered);
    covered = through_j;
  }
}

void bilinear_weights(int64_t i, int64_t inputs, int64_t outputs, const auto& add) {
  const int64_t unit = 2 * outputs;
  const int64_t centre = std::clamp<int64_t>((2 * i + 1) * inputs - outputs, 0, (inputs - 1) * unit);
  const int upper = weight_of(centre % unit, unit);
  add(centre / unit, whole_weight - upper);
  if (upper > 0) add(centre / unit + 1, upper);
}

}  // namespace

Axis::Axis(int start, int length, int outputs, bool area, bool halved) : taps_(outputs) {
  for (int i = 0; i < outputs; ++i) {
    Taps& taps = taps_[i];
    const auto add = [&](int64_t pixel, int64_t weight) {
      const auto sample = static_cast<int>((start + pixel) >> halved);
      if (taps.count == 0) taps.first = sample;
      if (sample == taps.first + taps.count) {
        ++taps.count;
        weights_.push_back(0);
      }
      weights_.back() += weight;
    };
    area ? area_weights(i, length, outputs, add) : bilinear_weights(i, length, outputs, add);
  }
  const uint16_t* next = weights_.data();
  for (Taps& taps : taps_) {
    taps.weights = next;
    next += taps.count;
  }
}

}  // namespace tercel::frame
