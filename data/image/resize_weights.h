#pragma once

#include <vector>

#include "data/image/kernels.h"

namespace tercel::frame {

// The taps of each output along one axis, as docs/data.md defines them.
class Axis {
 public:
  Axis() = default;
  // Resizes the `length` pixels from `start` on. With `halved`, the taps are for samples that each cover two pixels.
  Axis(int start, int length, int outputs, bool area, bool halved);
  // The taps point into the weights, which a move keeps in place.
  Axis(Axis&&) = default;
  Axis& operator=(Axis&&) = default;

  const Taps* taps() const { return taps_.data(); }

 private:
  std::vector<Taps> taps_;
  std::vector<uint16_t> weights_;
};

}  // namespace tercel::frame
