#include "core/cpu/int8/packing.h"

#include <array>
#include <cstring>
#include <ranges>

#include "core/ops/levels.h"

namespace tercel::cpu {

Packing::Packing(const Window& window)
    : window_(window),
      run_(gathered_run(window) > 0 ? gathered_run(window) : filter_size()),
      padded_run_(static_cast<int>(round_up(run_, 4))) {}

int Packing::depth() const {
  return window_.is_depthwise() ? filter_size() : static_cast<int>(round_up(filter_size() / run_ * padded_run_, 8));
}

std::vector<int32_t> Packing::fours() const {
  std::vector<int32_t> offsets;
  if (gathered_run(window_) == 0) return offsets;
  for (int start = 0; start < filter_size(); start += run_) {
    const int first = window_.source(0, start / window_.group_inputs()) * window_.in_channels;
    for (int k = 0; k < run_; k += 4) offsets.push_back(first + k);
  }
  offsets.resize(depth() / 4);
  return offsets;
}

bool Packing::fits_16_bits(const float* levels) const {
  return std::ranges::all_of(std::views::iota(0, window_.out_channels), [&](int64_t out) {
    return sum_load({levels + out * filter_size(), static_cast<size_t>(filter_size())}, window_) <= 1;
  });
}

void Packing::pack_dense(const Int8Kernels& kernels, const float* filter, int channel, int8_t* group) const {
  const int in_panel = channel % kernels.panel_width, lane = channel % kernels.lanes;
  std::array<int, 8> places{};
  for (int k = 0; k < 8; ++k) places[k] = (in_panel - lane) * 8 + kernels.place_in_eight(lane, k);
  int8_t* to = group + int64_t{channel - in_panel} * depth();
  for (int start = 0, packed = 0; start < filter_size(); start += run_, packed += padded_run_) {
    for (unsigned k = 0; k < static_cast<unsigned>(run_); ++k)
      to[(packed + k) / 8 * 8 * kernels.panel_width + places[(packed + k) % 8]] =
          static_cast<int8_t>(filter[start + k]);
  }
}

// A 16-bit sum starts at minus the least that it can come to, so that it ends between 0 and 65535.
int32_t Packing::pack_depthwise(const Int8Kernels& kernels, const float* filter, int channel, int8_t* blocks) const {
  const int width = 4 * kernels.lanes, c = channel % width, shift = kernels.depthwise_input_shift;
  const int half = kernels.splits_even_from_odd ? c % 2 * width : 0;
  int8_t* block = blocks + (channel - c) * channel_bytes();
  int32_t least = 0;
  for (int tap = 0; tap < filter_size(); ++tap) {
    const auto weight = static_cast<int>(filter[tap]);
    block[(1 + tap) * 2 * width + half + c] = static_cast<int8_t>(weight);
    least += std::min(weight * -shift, weight * (255 - shift));
  }
  if (kernels.takes_any_weights) return 0;
  const auto start = static_cast<uint16_t>(-least);
  std::memcpy(block + (kernels.splits_even_from_odd ? half + c / 2 * 2 : 2 * c), &start, sizeof start);
  return least;
}

void Packing::pack(const Int8Kernels& kernels, const float* levels, const float* zero,
                   std::span<const std::span<const Segment>> tables, int8_t* weights, int32_t* starts) const {
  std::fill_n(weights, groups() * group_bytes(), 0);
  const bool depthwise = window_.is_depthwise();
  const int inputs = window_.group_inputs(), shift = depthwise ? kernels.depthwise_input_shift : kernels.input_shift;
  for (int out = 0; out < window_.out_channels; ++out) {
    const int group = out / channels(), channel = out % channels();
    const float *filter = levels + int64_t{out} * filter_size(), *zeros = zero + out / window_.group_outputs() * inputs;
    int32_t lacking = 0;
    if (depthwise) {
      lacking = pack_depthwise(kernels, filter, channel, weights);
    } else {
      pack_dense(kernels, filter, channel, weights + group * group_bytes());
    }
    const auto start_of = [&](int table) -> int32_t& {
      return starts[table * starts_per_table() + group * padded_channels() + channel];
    };
    for (int table = 0; table < std::ssize(tables); ++table) start_of(table) = lacking;
    // A tap in the padding is skipped, so only the others have a zero point to take out.
    for (int tap = 0; tap < window_.taps(); ++tap) {
      int32_t excess = 0;
#pragma omp simd reduction(+ : excess)
      for (int in = 0; in < inputs; ++in)
        excess += static_cast<int32_t>(filter[tap * inputs + in] * (zeros[in] - shift));
      const int place = tap * inputs;
      const auto covers = [&](const Segment& part) {
        return place >= part.weight && place < part.weight + part.length;
      };
      for (int table = 0; excess != 0 && table < std::ssize(tables); ++table) {
        if (std::ranges::any_of(tables[table], covers)) start_of(table) -= excess;
      }
    }
  }
}

}  // namespace tercel::cpu
