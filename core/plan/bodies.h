#pragma once

#include <cmath>

#include "core/graph/tensor.h"
#include "core/ops/random_key.h"

// Kernels for the small ops, as bodies that any device calls once for each index in [0, count), in any order.

namespace tercel {

struct BodyPointers {
  const void* inputs[2];
  void* result;

  template <class T = float>
  TERCEL_PORTABLE const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  TERCEL_PORTABLE float* out() const { return static_cast<float*>(result); }
};

// A slice that is no view, or its gradient. Rows of the result are `length` long, and start `shift` into rows of the
// input, which are `source_length` long.
struct ShiftBody {
  int length, source_length, shift;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const int source = i % length + shift;
    data.out()[i] = source >= 0 && source < source_length ? data.in(0)[i / length * source_length + source] : 0;
  }
};

struct UniformBody {
  int stream, per_sample;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    data.out()[i] = keyed_uniform(data.in<int32_t>(0), stream, i / per_sample, i % per_sample);
  }
};

// The logarithm of the softmax's divisor, in two parts so that large logits lose no precision.
struct LogSumExp {
  TERCEL_PORTABLE LogSumExp(const float* logits, int classes) : most(logits[0]) {
    for (int k = 1; k < classes; ++k) most = logits[k] > most ? logits[k] : most;
    for (int k = 0; k < classes; ++k) total += std::exp(logits[k] - most);
  }
  float most;
  float total = 0;
};

// These two take one row for each index.
struct SoftmaxBody {
  int classes;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int row) const {
    const float* logits = data.in(0) + row * classes;
    const LogSumExp divisor(logits, classes);
    for (int k = 0; k < classes; ++k)
      data.out()[row * classes + k] = std::exp(logits[k] - divisor.most) / divisor.total;
  }
};

struct CrossEntropyBody {
  int classes;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int row) const {
    const float* logits = data.in(0) + row * classes;
    const float label = data.in(1)[row];
    const LogSumExp divisor(logits, classes);
    const bool labelled = label >= 0 && label < static_cast<float>(classes) && label == std::floor(label);
    data.out()[row] = labelled ? divisor.most - logits[static_cast<int>(label)] + std::log(divisor.total) : 0;
  }
};

struct OneHotBody {
  int classes;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    data.out()[i] = data.in(0)[i / classes] == static_cast<float>(i % classes) ? 1 : 0;
  }
};

struct RankBody {
  int size;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const float* x = data.in(0);
    int ahead = 0;
    for (int j = 0; j < i; ++j) ahead += x[j] >= x[i];
    for (int j = i + 1; j < size; ++j) ahead += x[j] > x[i];
    data.out()[i] = static_cast<float>(ahead);
  }
};

// Calls launch(body, count) and returns true if the tensor's op has a body.
template <class Launch>
bool with_body(Tensor tensor, const Launch& launch) {
  const auto size = static_cast<int>(tensor.size());
  const Attributes& attributes = tensor.attributes();
  if (tensor.is("slice") || tensor.is("pad")) {
    const auto axis = static_cast<int>(attributes.integer("axis"));
    const int64_t inner = element_count(tensor.shape(), axis + 1, tensor.rank());
    const auto shift = static_cast<int>(attributes.integer("before") * inner);
    launch(ShiftBody{static_cast<int>(tensor.dim(axis) * inner), static_cast<int>(tensor.input(0).dim(axis) * inner),
                     tensor.is("slice") ? shift : -shift},
           size);
  } else if (tensor.is("uniform")) {
    launch(UniformBody{static_cast<int>(attributes.integer("stream")), static_cast<int>(size / tensor.dim(0))}, size);
  } else if (tensor.is("softmax")) {
    launch(SoftmaxBody{static_cast<int>(tensor.dim(-1))}, static_cast<int>(size / tensor.dim(-1)));
  } else if (tensor.is("softmax_cross_entropy")) {
    launch(CrossEntropyBody{static_cast<int>(tensor.input(0).dim(-1))}, size);
  } else if (tensor.is("one_hot")) {
    launch(OneHotBody{static_cast<int>(tensor.dim(-1))}, size);
  } else if (tensor.is("descending_rank")) {
    launch(RankBody{size}, size);
  } else {
    return false;
  }
  return true;
}

}  // namespace tercel
