#include "core/cuda/problem.h"

#include <fmt/core.h>

#include <algorithm>

namespace tercel::cuda {

std::array<int, 3> ConvProblem::sizes() const {
  const int x = window.batch * window.in_pixels() * window.in_channels;
  const int y = window.batch * window.out_pixels() * window.out_channels;
  const int weights = window.out_channels * window.taps() * window.group_inputs();
  switch (direction) {
    case Direction::forward: return {x, weights, y};
    case Direction::input_grad: return {y, weights, x};
    default: return {x, y, weights};
  }
}

bool ConvProblem::is_product() const {
  const auto is_plain = [](const WindowAxis& axis) { return axis.size == 1 && axis.pad == 0 && axis.in == axis.out; };
  return window.groups == 1 && std::ranges::all_of(std::array{window.depth, window.height, window.width}, is_plain);
}

std::string to_string(const ConvProblem& problem) {
  const Window& window = problem.window;
  std::string text = fmt::format("{} {} {} {} {} {}", static_cast<int>(problem.direction), problem.alignment,
                                 window.batch, window.in_channels, window.out_channels, window.groups);
  for (const auto& [in, out, size, stride, dilation, pad] : {window.depth, window.height, window.width})
    text += fmt::format(", {} {} {} {} {} {}", in, out, size, stride, dilation, pad);
  return text;
}

}  // namespace tercel::cuda
