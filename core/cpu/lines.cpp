#include "core/cpu/lines.h"

namespace tercel::cpu {
namespace {

// From the first input that some neighbouring outputs read to the last.
int span_of(const WindowAxis& axis, int outputs) { return axis.source(outputs - 1, axis.size - 1) + axis.pad + 1; }

int padded_length(const WindowAxis& axis) { return std::max(axis.pad + axis.in, span_of(axis, axis.out)); }

}  // namespace

bool LineRing::suits(const Window& window) {
  const WindowAxis& width = window.width;
  return (width.size == 3 || width.size == 5) && (width.stride == 1 || (width.stride == 2 && width.dilation == 1)) &&
         window.height.size <= DepthwiseLines::tallest_window && padded_length(width) <= 4 * width.in + width.size;
}

LineRing::LineRing(const Window& window, int band, int panel_width, int source_channels)
    : window_(window),
      panel_width_(panel_width),
      source_channels_(source_channels),
      phase_length_(static_cast<int>(divide_up(padded_length(window.width), window.width.dilation))),
      line_floats_(window.width.dilation * phase_length_ * panel_width),
      lines_(std::min(span_of(window.height, band), window.height.in)) {
  const WindowAxis& width = window.width;
  for (int y = 0; y < std::min(2 * lines_, window.height.in); ++y) {
    for (int x = 0; x < width.in; ++x)
      pixels_.push_back({(y * width.in + x) * source_channels, y % lines_ * line_floats_ + place_of(width.pad + x)});
  }
  for (int x = 0; x < padded_length(width); ++x) {
    if (!width.holds(x - width.pad)) padding_.push_back(place_of(x));
  }
  list_rows();
  list_runs();
}

int LineRing::place_of(int padded_x) const {
  const int dilation = window_.width.dilation;
  return (padded_x % dilation * phase_length_ + padded_x / dilation) * panel_width_;
}

void LineRing::list_rows() {
  const WindowAxis& height = window_.height;
  rows_.resize(height.out);
  for (int y = 0; y < height.out; ++y) {
    DepthwiseLines::Row& row = rows_[y];
    for (int tap = 0; tap < height.size; ++tap) {
      if (!height.holds(height.source(y, tap))) continue;
      if (row.taps == 0) row.first_tap = tap;
      row.lines[row.taps++] = height.source(y, tap) % lines_ * line_floats_;
    }
  }
}

// Tiles are as equal as can be, since a short one cannot hide the latency of its multiply-adds.
void LineRing::list_runs() {
  const WindowAxis& width = window_.width;
  for (int phase = 0; phase < std::min(width.dilation, width.out); ++phase) {
    const auto outputs = static_cast<int>(divide_up(width.out - phase, width.dilation));
    const auto tiles = static_cast<int>(divide_up(outputs, DepthwiseLines::longest_tile));
    const int length = outputs / tiles, longer = outputs % tiles;
    const auto add = [&](int first, int tile_length, int count) {
      const int x = phase + first * width.dilation;
      if (count > 0) runs_.push_back({place_of(x * width.stride), x * window_.out_channels, tile_length, count});
    };
    add(0, length + 1, longer);
    add(longer * (length + 1), length, tiles - longer);
  }
}

void LineRing::clear_padding(float* ring) const {
  for (float* line = ring; line != ring + floats(); line += line_floats_) {
    for (const int place : padding_) std::fill_n(line + place, panel_width_, 0.0F);
  }
}

Range LineRing::rows_read_by(Range outputs) const {
  const WindowAxis& height = window_.height;
  return {std::clamp(height.source(static_cast<int>(outputs.first), 0), 0, height.in),
          std::clamp(height.source(static_cast<int>(outputs.last) - 1, height.size - 1) + 1, 0, height.in)};
}

LineRing::Filling LineRing::filling(Range rows) const {
  const int64_t width = window_.width.in, line = rows.first % lines_;
  return {(rows.first - line) * width * source_channels_, pixels_.data() + line * width,
          static_cast<int>(rows.size() * width)};
}

DepthwiseLines LineRing::job(Range outputs) const {
  const WindowAxis& width = window_.width;
  return {.size = width.size,
          .stride = width.stride,
          .row_stride = int64_t{width.out} * window_.out_channels,
          .pixel_stride = int64_t{width.dilation} * window_.out_channels,
          .runs = runs_.data(),
          .run_count = static_cast<int>(runs_.size()),
          .rows = rows_.data() + outputs.first,
          .row_count = static_cast<int>(outputs.size())};
}

}  // namespace tercel::cpu
