#include "layers/gru.h"

#include "core/base/error.h"

namespace tercel {

Tensor frames_as_batch(Tensor sequences) {
  Shape shape(sequences.shape().begin() + 1, sequences.shape().end());
  shape.at(0) *= sequences.dim(0);
  return reshape(sequences, shape);
}

Tensor gru_layer(Layers layers, Tensor frames, int64_t steps, int64_t units) {
  if (steps < 1 || frames.dim(0) % steps != 0)
    throw ShapeError("gru: {} does not hold sequences of {} frames", to_string(frames.shape()), steps);
  const int64_t batch = frames.dim(0) / steps;
  const auto part = [&](Tensor gates, int index) { return slice(gates, -1, index * units, (index + 1) * units); };

  // The inputs' share of the gates needs no state, so it is one large product, and in flight is done once a frame.
  const Tensor from_inputs = reshape(layers.dense("input", frames, 3 * units), {batch, steps, 3 * units});
  Tensor state = broadcast(frames.graph().constant(0), {batch, units});
  for (int64_t step = 0; step < steps; ++step) {
    const Tensor from_input = flatten(slice(from_inputs, 1, step, step + 1));
    const Tensor from_state = layers.dense("state", state, 3 * units);
    const Tensor reset = sigmoid(part(from_input, 0) + part(from_state, 0));
    const Tensor keep = sigmoid(part(from_input, 1) + part(from_state, 1));
    const Tensor candidate = tanh(part(from_input, 2) + reset * part(from_state, 2));
    state = candidate + keep * (state - candidate);
  }
  return state;
}

}  // namespace tercel
