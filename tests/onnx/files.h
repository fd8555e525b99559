#pragma once

#include "core/base/random.h"
#include "core/onnx/file.h"
#include "tests/support/support.h"

// Small ONNX files, written as an exporter would write them.

namespace tercel {

inline onnx::Constant random_constant(const Shape& shape, uint64_t seed) {
  Random random(seed);
  auto array = std::make_shared<Array>(Type{shape});
  for (float& value : array->as()) value = random.uniform(-0.5F, 0.5F);
  return array;
}

inline onnx::Constant scalar(float value) { return std::make_shared<Array>(Array::filled({}, value)); }
inline onnx::Constant list(const Shape& values) { return onnx::whole_numbers({std::ssize(values)}, values); }

// From x, [1, 3, 8, 8], to the logits of five classes, with its batch size written into a Reshape.
inline onnx::File small_classifier() {
  return {.opset = 13,
          .inputs = {{"x", onnx::Element::f32, Shape{1, 3, 8, 8}}},
          .outputs = {{"y", onnx::Element::f32, Shape{1, 5}}},
          .constants = {{"pads", list({0, 0, 0, 0, 0, 0, 1, 1})},
                        {"stem.weight", random_constant({4, 3, 3, 3}, 1)},
                        {"stem.bias", random_constant({4}, 2)},
                        {"zero", scalar(0)},
                        {"three", scalar(3)},
                        {"six", scalar(6)},
                        {"flat", list({1, -1})},
                        {"fc.weight", random_constant({5, 64}, 3)},
                        {"fc.bias", random_constant({5}, 4)}},
          .operations = {{"Pad", {"x", "pads"}, {"padded"}},
                         {"Conv", {"padded", "stem.weight", "stem.bias"}, {"z"}, {{"strides", Shape{2, 2}}}},
                         {"Add", {"z", "three"}, {"raised"}},
                         {"Clip", {"raised", "zero", "six"}, {"clipped"}},
                         {"Mul", {"z", "clipped"}, {"gated"}},
                         {"Div", {"gated", "six"}, {"map"}},
                         {"Reshape", {"map", "flat"}, {"features"}},
                         {"Gemm", {"features", "fc.weight", "fc.bias"}, {"y"}, {{"transB", Shape{1}}}}}};
}

// What that file computes, in plain loops. pixel(channel, row, column) gives its input.
template <class Pixel>
std::vector<double> small_classifier_logits(const Pixel& pixel) {
  const onnx::File file = small_classifier();
  const auto weights = [&](const char* name) { return file.constants.at(name)->as(); };
  std::vector<double> logits(weights("fc.bias").begin(), weights("fc.bias").end());
  for (int feature = 0; feature < 64; ++feature) {
    double z = weights("stem.bias")[feature / 16];
    for (int tap = 0; tap < 27; ++tap) {
      const int row = feature / 4 % 4 * 2 + tap / 3 % 3, column = feature % 4 * 2 + tap % 3;
      if (row < 8 && column < 8) z += weights("stem.weight")[feature / 16 * 27 + tap] * pixel(tap / 9, row, column);
    }
    for (int k = 0; k < 5; ++k)
      logits[k] += weights("fc.weight")[k * 64 + feature] * z * std::clamp(z + 3, 0.0, 6.0) / 6;
  }
  return logits;
}

}  // namespace tercel
