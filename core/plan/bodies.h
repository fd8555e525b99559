#pragma once

#include <cmath>

#include "core/ops/ops.h"
#include "core/ops/random_key.h"
#include "core/ops/resizing.h"
#include "core/ops/response_norm.h"
#include "core/plan/plan.h"

// Kernels for the small ops, as bodies that any device calls once for each index in [0, count), in any order.

namespace tercel {

struct BodyPointers {
  const void* inputs[most_concat_parts];
  void* result;

  template <class T = float>
  TERCEL_PORTABLE const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  TERCEL_PORTABLE float* out() const { return static_cast<float*>(result); }
};

// The places that a body's step reads and writes.
struct BodyPlaces {
  BodyPlaces(Step& step, Tensor tensor) {
    for (const Tensor input : tensor.inputs()) inputs.push_back(step.read(input));
    result = step.write(tensor);
  }

  BodyPointers pointers() const {
    BodyPointers pointers{.result = result.data()};
    for (size_t i = 0; i < inputs.size(); ++i) pointers.inputs[i] = inputs[i].data();
    return pointers;
  }

  std::vector<Place> inputs;
  Place result;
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

// Part p fills each row of the result from starts[p] to starts[p + 1].
struct ConcatBody {
  int length;
  int starts[most_concat_parts + 1];

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const int column = i % length;
    int part = 0;
    while (column >= starts[part + 1]) ++part;
    data.out()[i] = data.in(part)[i / length * (starts[part + 1] - starts[part]) + column - starts[part]];
  }
};

// For each axis of the result, its size and its stride in the input.
struct PermuteBody {
  int rank;
  int sizes[most_transposed_axes], strides[most_transposed_axes];

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    int source = 0;
    for (int axis = rank - 1, rest = i; axis >= 0; rest /= sizes[axis--]) source += rest % sizes[axis] * strides[axis];
    data.out()[i] = data.in(0)[source];
  }
};

struct ResponseNormBody {
  ResponseNorm norm;
  int channels;
  bool backward;

  TERCEL_PORTABLE int first(int i) const { return i - (i % channels < norm.radius ? i % channels : norm.radius); }
  TERCEL_PORTABLE int last(int i) const {
    return i + (channels - i % channels <= norm.radius ? channels - i % channels : norm.radius + 1);
  }
  TERCEL_PORTABLE float base(const float* x, int i) const {
    float squares = 0;
    for (int j = first(i), end = last(i); j < end; ++j) squares += x[j] * x[j];
    return norm.bias + norm.alpha * squares;
  }

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const float *x = data.in(0), *dy = backward ? data.in(1) : x;
    float through_bases = 0;
    for (int j = first(i), end = last(i); backward && j < end; ++j) {
      const float at_j = base(x, j);
      through_bases += dy[j] * x[j] * norm.scale(at_j) / at_j;
    }
    data.out()[i] = dy[i] * norm.scale(base(x, i)) - 2 * norm.alpha * norm.beta * x[i] * through_bases;
  }
};

struct ResizeBody {
  Resizing size;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const int pixel = i / size.channels, row = pixel / size.width.out;
    const ResizeAxis::Source y = size.height.source(row % size.height.out),
                             x = size.width.source(pixel % size.width.out);
    const auto along = [&](int line) {
      const float* from = data.in(0) + (row / size.height.out * size.height.in + line) * size.width.in * size.channels +
                          i % size.channels;
      return from[x.low * size.channels] * (1 - x.share) + from[x.high * size.channels] * x.share;
    };
    data.out()[i] = along(y.low) * (1 - y.share) + along(y.high) * y.share;
  }
};

// It gathers, so it needs no atomics.
struct ResizeGradBody {
  Resizing size;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    const ResizeAxis &height = size.height, &width = size.width;
    const int pixel = i / size.channels, column = pixel % width.in, row = pixel / width.in % height.in;
    const float* dy =
        data.in(0) + pixel / width.in / height.in * height.out * width.out * size.channels + i % size.channels;
    float total = 0;
    for (int y = height.first_reader(row); y < height.out && height.source(y).low <= row; ++y) {
      float line = 0;
      for (int x = width.first_reader(column); x < width.out && width.source(x).low <= column; ++x)
        line += width.source(x).weight(column) * dy[(y * width.out + x) * size.channels];
      total += height.source(y).weight(row) * line;
    }
    data.out()[i] = total;
  }
};

struct UniformBody {
  int stream, per_sample;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int i) const {
    data.out()[i] = keyed_uniform(sample_key(data.in<int32_t>(0), stream, i / per_sample), i % per_sample);
  }
};

// The logarithm of the softmax's divisor, in two parts so that large logits lose no precision.
struct LogSumExp {
  template <class Logits>
  TERCEL_PORTABLE LogSumExp(const Logits& logits, int classes) : most(logits[0]) {
    for (int k = 1; k < classes; ++k) most = logits[k] > most ? logits[k] : most;
    for (int k = 0; k < classes; ++k) total += std::exp(logits[k] - most);
  }
  TERCEL_PORTABLE float loss(float labelled_logit) const { return most - labelled_logit + std::log(total); }

  float most;
  float total = 0;
};

TERCEL_PORTABLE bool is_class(float label, int classes) {
  return label >= 0 && label < static_cast<float>(classes) && label == std::floor(label);
}

// These four take one row for each index.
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
    data.out()[row] = is_class(label, classes) ? divisor.loss(logits[static_cast<int>(label)]) : 0;
  }
};

struct CrossEntropyGradBody {
  int classes;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int row) const {
    const float* logits = data.in(0) + row * classes;
    const float label = data.in(1)[row];
    const LogSumExp divisor(logits, classes);
    for (int k = 0; k < classes; ++k) {
      const float error = std::exp(logits[k] - divisor.most) / divisor.total - (label == static_cast<float>(k) ? 1 : 0);
      data.out()[row * classes + k] = is_class(label, classes) ? error * data.in(2)[row] : 0;
    }
  }
};

struct ArgMaxBody {
  int classes;

  TERCEL_PORTABLE void operator()(const BodyPointers& data, int row) const {
    const float* values = data.in(0) + row * classes;
    int best = 0;
    for (int k = 1; k < classes; ++k) best = values[k] > values[best] ? k : best;
    data.out()[row] = static_cast<float>(best);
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

// The elements from the op's "axis" on.
inline int row_length(Tensor tensor, Tensor op) {
  return static_cast<int>(element_count(tensor.shape(), op.attributes().integer("axis"), tensor.rank()));
}

inline ShiftBody shift_body(Tensor tensor) {
  const Attributes& attributes = tensor.attributes();
  const int length = row_length(tensor, tensor);
  const auto shift =
      static_cast<int>(attributes.integer("before") * (length / tensor.shape()[attributes.integer("axis")]));
  return {length, row_length(tensor.input(0), tensor), tensor.is("slice") ? shift : -shift};
}

inline ConcatBody concat_body(Tensor tensor) {
  ConcatBody body{row_length(tensor, tensor), {}};
  for (size_t i = 0; i < tensor.inputs().size(); ++i)
    body.starts[i + 1] = body.starts[i] + row_length(tensor.input(i), tensor);
  return body;
}

// Axes that stay side by side count as one, which saves a division for each element.
inline PermuteBody permute_body(Tensor tensor) {
  PermuteBody body{};
  int64_t previous = -2;
  for (const int64_t axis : tensor.attributes().integers("order")) {
    if (axis != previous + 1) body.sizes[body.rank++] = 1;
    body.sizes[body.rank - 1] *= static_cast<int>(tensor.input(0).shape()[axis]);
    body.strides[body.rank - 1] = static_cast<int>(element_count(tensor.input(0).shape(), axis + 1, tensor.rank()));
    previous = axis;
  }
  return body;
}

// Calls launch(body, count) and returns true if the tensor's op has a body.
template <class Launch>
bool with_body(Tensor tensor, const Launch& launch) {
  const auto size = static_cast<int>(tensor.size());
  const Attributes& attributes = tensor.attributes();
  if (tensor.is("slice") || tensor.is("pad")) {
    launch(shift_body(tensor), size);
  } else if (tensor.is("concat")) {
    launch(concat_body(tensor), size);
  } else if (tensor.is("transpose")) {
    launch(permute_body(tensor), size);
  } else if (tensor.is("arg_max")) {
    launch(ArgMaxBody{static_cast<int>(tensor.input(0).dim(-1))}, size);
  } else if (tensor.is("response_norm") || tensor.is("response_norm_grad")) {
    launch(ResponseNormBody{response_norm_of(tensor), static_cast<int>(tensor.dim(-1)), tensor.inputs().size() == 2},
           size);
  } else if (tensor.is("resize")) {
    launch(ResizeBody{resizing_of(tensor)}, size);
  } else if (tensor.is("resize_grad")) {
    launch(ResizeGradBody{resizing_of(tensor)}, size);
  } else if (tensor.is("uniform")) {
    launch(UniformBody{static_cast<int>(attributes.integer("stream")), static_cast<int>(size / tensor.dim(0))}, size);
  } else if (tensor.is("softmax")) {
    launch(SoftmaxBody{static_cast<int>(tensor.dim(-1))}, static_cast<int>(size / tensor.dim(-1)));
  } else if (tensor.is("softmax_cross_entropy")) {
    launch(CrossEntropyBody{static_cast<int>(tensor.input(0).dim(-1))}, size);
  } else if (tensor.is("softmax_cross_entropy_grad")) {
    launch(CrossEntropyGradBody{static_cast<int>(tensor.dim(-1))}, static_cast<int>(size / tensor.dim(-1)));

  } else if (tensor.is("descending_rank")) {
    launch(RankBody{size}, size);
  } else {
    return false;
  }
  return true;
}

}  // namespace tercel
