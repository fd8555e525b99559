#include "data/image/resampler.h"

#include <algorithm>

#include "core/base/threads.h"
#include "data/image/colour_rule.h"

namespace tercel::frame {

Resampler::Resampler(const ImageView& frame, const Region& crop, const Target& target, int threads,
                     const Kernels& kernels)
    : kernels_(kernels),
      planned_for_(frame),
      threads_(threads),
      down_(crop.top, crop.height, target.height, target.area, false),
      across_(crop.left, crop.width, target.width, target.area, false),
      work_{.colours = colour_rule(frame, target.channels), .width = target.width, .height = target.height} {
  using enum PixelFormat;
  const auto row_bytes = static_cast<int>(frame.row_bytes());
  const Samples samples = frame.format == yuyv                         ? Samples::yuyv
                          : frame.format == rgb || frame.format == bgr ? Samples::triples
                                                                       : Samples::single;
  add_plane(row_bytes, frame.height, samples, down_, across_);
  if (frame.is_yuv() && work_.colours.components == 3) {
    chroma_down_ = Axis(crop.top, crop.height, target.height, target.area, true);
    chroma_across_ = Axis(crop.left, crop.width, target.width, target.area, true);
    const int across = (frame.width + 1) / 2, down = (frame.height + 1) / 2;
    if (frame.format == yuyv) work_.planes[0].chroma_across = chroma_across_.taps();
    if (frame.format == nv12) add_plane(2 * across, down, Samples::pairs, chroma_down_, chroma_across_);
    for (int i = 0; i < 2 && frame.format == yuv420; ++i)
      add_plane(across, down, Samples::single, chroma_down_, chroma_across_);
  }
  scratch_.resize(threads * kernels.scratch_size(work_));
}

void Resampler::add_plane(int row_bytes, int rows, Samples samples, const Axis& down, const Axis& across) {
  if (row_bytes < vector_bytes) padded_[work_.plane_count] = {row_bytes, std::vector<uint8_t>(rows * vector_bytes)};
  work_.planes[work_.plane_count++] = {
      .row_bytes = std::max(row_bytes, vector_bytes), .samples = samples, .down = down.taps(), .across = across.taps()};
}

bool Resampler::suits(const ImageView& frame) const {
  return frame.width == planned_for_.width && frame.height == planned_for_.height &&
         frame.format == planned_for_.format && frame.coding == planned_for_.coding;
}

void Resampler::run_share(int share) {
  const int bands = (work_.height + kernels_.band - 1) / kernels_.band;
  const auto start_of = [&](int index) { return std::min(bands * index / threads_ * kernels_.band, work_.height); };
  Scratch* scratch = &scratch_[scratch_.size() / threads_ * share];
  kernels_.resample(work_, start_of(share), start_of(share + 1), scratch);
}

void Resampler::run(const ImageView& frame, uint8_t* out) {
  for (int i = 0; i < work_.plane_count; ++i) {
    Plane& plane = work_.planes[i];
    plane.pixels = i == 0 ? frame.pixels : i == 1 ? frame.u : frame.v;
    plane.stride = i == 0 ? frame.stride : frame.chroma_stride;
    auto& [row_bytes, rows] = padded_[i];
    if (rows.empty()) continue;
    for (int y = 0; y < std::ssize(rows) / vector_bytes; ++y)
      std::copy_n(plane.pixels + y * plane.stride, row_bytes, &rows[y * vector_bytes]);
    plane.pixels = rows.data();
    plane.stride = vector_bytes;
  }
  work_.out = out;
  if (threads_ == 1) return run_share(0);
  parallel_for(threads_, threads_, [this](int64_t share) { run_share(static_cast<int>(share)); });
}

}  // namespace tercel::frame
