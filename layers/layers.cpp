#include "layers/layers.h"

#include "core/base/error.h"

namespace tercel {
namespace {

Array uniform_array(const Shape& shape, float bound, Random random) {
  Array array(Type{shape});
  for (float& value : array.as()) value = bound == 0 ? 0 : random.uniform(-bound, bound);
  return array;
}

float fan_in(const Shape& weight) { return static_cast<float>(element_count(weight, 1, weight.size())); }

Array initial_weight(const Shape& shape, Init init, Random random) {
  const auto fan_out = static_cast<float>(element_count(shape, 0, shape.size() - 1));
  if (init == Init::fan_in_uniform) return uniform_array(shape, 1 / std::sqrt(fan_in(shape)), random);
  if (init == Init::glorot_uniform) return uniform_array(shape, std::sqrt(6 / (fan_in(shape) + fan_out)), random);
  Array array(Type{shape});
  if (init == Init::zeros) return array;
  const float deviation = std::sqrt(2 / (init == Init::he_normal ? fan_in(shape) : fan_out));
  for (float& value : array.as()) value = random.normal() * deviation;
  return array;
}

}  // namespace

Layers Layers::scope(const std::string& name) const {
  Layers inner = *this;
  inner.prefix_ += name + ".";
  return inner;
}

Tensor Layers::conv(const std::string& name, Tensor x, const ConvLayer& layer) {
  const std::string path = prefix_ + name;
  if (x.rank() < 2 || layer.window.groups < 1)
    throw InputError("{}: expected [batch, ..., channels] and at least one group", path);
  Shape shape = layer.size.values.size() == 1 ? Shape(x.rank() - 2, layer.size.values[0]) : layer.size.values;
  shape.insert(shape.begin(), layer.channels);
  shape.push_back(x.dim(-1) / layer.window.groups);
  const Array initial =
      at_place(path, [&] { return initial_weight(shape, layer.init, random_.fork(path + ".weight")); });
  const Tensor y = tercel::conv(x, graph_.parameter(path + ".weight", initial), layer.window);
  if (!layer.bias) return y;
  const float bound = layer.init == Init::fan_in_uniform ? 1 / std::sqrt(fan_in(shape)) : 0;
  return y + graph_.parameter(path + ".bias", uniform_array({layer.channels}, bound, random_.fork(path + ".bias")));
}

Tensor Layers::dense(const std::string& name, Tensor x, int64_t units, Init init) {
  return conv(name, flatten(x), {.channels = units, .init = init});
}

Tensor Layers::batch_norm(const std::string& name, Tensor x, const BatchNormOptions& options) {
  const std::string path = prefix_ + name;
  const Array ones = Array::filled({x.dim(-1)}, 1);
  const Array zeros = Array::filled({x.dim(-1)}, 0);
  const Tensor gain = graph_.parameter(path + ".weight", ones);
  const Tensor shift = graph_.parameter(path + ".bias", zeros);
  const Tensor mean = graph_.state(path + ".running_mean", zeros);
  const Tensor variance = graph_.state(path + ".running_var", ones);
  return tercel::batch_norm(x, gain, shift, mean, variance, options);
}

}  // namespace tercel
