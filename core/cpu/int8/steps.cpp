// Steps for the int8 primitives but convolution.

#include "core/cpu/int8/steps.h"

#include <memory>

#include "core/base/error.h"
#include "core/cpu/int8/self_check.h"
#include "core/cpu/patches.h"
#include "core/ops/int8.h"

namespace tercel::cpu {
namespace {

// Some instruction sets have run only in emulation, so each is tried before its first use.
void expect_sound(const Int8Kernels& kernels) {
  thread_local const Int8Kernels* proven = nullptr;
  if (proven != &kernels && !agrees_with_portable(kernels))
    throw Error("the int8 kernels for {} give wrong results on this machine; choose others with TERCEL_ISA",
                kernels.name);
  proven = &kernels;
}

void emit_rescale(Lowering& lowering, const Int8Kernels& kernels, Step& step) {
  const Tensor tensor = step.tensor;
  const Place x = step.read(tensor.input(0)), zero = step.read(tensor.is("int8_rescale") ? tensor.input(1) : Tensor());
  const EndingPlaces places(step);
  const auto channels = static_cast<int>(tensor.dim(-1));
  const int64_t rows = tensor.size() / channels, sharing = tensor.size() / Int8Ending::of(tensor).multiplier.size();
  lowering.define(step, lowering.workers_for(tensor.size() / kernels.lanes), [=, &kernels](Worker worker) {
    const Range mine = worker.share(rows);
    for (int64_t row = mine.first, count = 0; row < mine.last; row += count) {
      count = std::min(mine.last - row, sharing - row % sharing);
      Requantisation ending = places.at(row * channels, 0, channels);
      ending.multiplier += row / sharing * channels;
      if (zero) {
        kernels.rescale(x.data<uint8_t>() + row * channels, zero.data(), count, ending);
      } else {
        kernels.quantise(x.data() + row * channels, count, ending);
      }
    }
  });
}

void emit_max_pool(Lowering& lowering, const Int8Kernels& kernels, Step& step) {
  Window window = window_of(step.tensor);
  window.groups = window.in_channels;
  const Place x = step.read(step.tensor.input(0)), y = step.write(step.tensor);
  const int workers = lowering.workers_for(step.tensor.size() * window.taps() / (4 * kernels.lanes));
  const auto patches = std::make_shared<Patches>(window, false, count_bands(window, workers, max_elements), 1);
  // With one channel, neighbouring taps would be one segment.
  patches->split_segments();
  lowering.define(step, workers, [=, &kernels](Worker worker) {
    patches->for_each_block(worker.share(patches->units()), [&](int64_t input, int64_t output, const auto& block) {
      block.for_each_patch([&](const Patch& patch) {
        kernels.max_pool(x.data<uint8_t>() + input, window.groups, patch, y.data<uint8_t>() + output);
      });
    });
  });
}

void emit_concat(Lowering& lowering, Step& step) {
  std::vector<std::pair<Place, int64_t>> parts;
  for (const Tensor part : step.tensor.inputs()) parts.emplace_back(step.read(part), part.dim(-1));
  const Place y = step.write(step.tensor);
  const int64_t channels = step.tensor.dim(-1), rows = step.tensor.size() / channels;
  lowering.define(step, lowering.workers_for(step.tensor.size() / 16), [=](Worker worker) {
    const Range mine = worker.share(rows);
    uint8_t* to = y.data<uint8_t>() + mine.first * channels;
    for (int64_t row = mine.first; row < mine.last; ++row) {
      for (const auto& [x, length] : parts) to = std::copy_n(x.data<uint8_t>() + row * length, length, to);
    }
  });
}

// Each worker sums its own rows, which are in its cache already, and a second step adds those sums.
void emit_sum(Lowering& lowering, const Int8Kernels& kernels, Step& step) {
  const Tensor tensor = step.tensor;
  const int64_t channels = tensor.dim(-1), batch = tensor.dim(0), pixels = tensor.input(0).size() / tensor.size();
  const int workers = lowering.workers_for(tensor.input(0).size() / kernels.lanes);
  // 32 bits hold the sum of 2^24 bytes.
  const int64_t parts = round_up(divide_up(pixels, 1 << 24), workers), stride = round_up(channels, 4 * kernels.lanes);
  const Place x = step.read(tensor.input(0)), partial = step.produce(batch * parts * stride * sizeof(uint32_t));
  lowering.define(step, workers, [=, &kernels](Worker worker) {
    const Range mine = worker.share(batch * parts);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      const Range rows = share_of(pixels, i % parts, parts);
      uint32_t* totals = partial.data<uint32_t>() + i * stride;
      std::fill_n(totals, stride, 0);
      kernels.sum_rows(x.data<uint8_t>() + (i / parts * pixels + rows.first) * channels, static_cast<int>(rows.size()),
                       static_cast<int>(channels), totals);
    }
  });

  Step& merge = lowering.plan.add_step("merge", tensor);
  merge.read(partial);
  lowering.define(merge, 1, [=, zero = merge.read(tensor.input(1)), y = merge.write(tensor)](Worker) {
    for (int64_t sample = 0; sample < batch; ++sample) {
      const uint32_t* totals = partial.data<uint32_t>() + sample * parts * stride;
      for (int64_t c = 0; c < channels; ++c) {
        int64_t total = -pixels * static_cast<int64_t>(zero.data()[c]);
        for (int64_t part = 0; part < parts; ++part) total += totals[part * stride + c];
        y.data()[sample * channels + c] = static_cast<float>(total);
      }
    }
  });
}

}  // namespace

EndingPlaces::EndingPlaces(Step& step) {
  const Int8Ending ending = Int8Ending::of(step.tensor);
  activation_ = ending.activation;
  to_bytes_ = ending.to_bytes;
  multiplier_ = step.read(ending.multiplier);
  bias_ = step.read(ending.bias);
  after_scale_ = step.read(activation_ == Activation::none ? Tensor() : ending.after_scale);
  after_zero_ = step.read(activation_ == Activation::none ? Tensor() : ending.after_zero);
  residual_scale_ = step.read(ending.residual_scale);
  residual_ = step.read(ending.residual);
  y_ = step.write(step.tensor);
}

Requantisation EndingPlaces::at(int64_t pixel, int64_t channel, int channels) const {
  const auto from = [&](Place factors) { return factors ? factors.data() + channel : nullptr; };
  return {channels,
          from(multiplier_),
          from(bias_),
          from(after_scale_),
          from(after_zero_),
          from(residual_scale_),
          residual_ ? residual_.data<uint8_t>() + pixel + channel : nullptr,
          activation_,
          to_bytes_ ? y_.data<uint8_t>() + pixel + channel : nullptr,
          to_bytes_ ? nullptr : y_.data() + pixel + channel};
}

bool emit_int8(Lowering& lowering, const Int8Kernels& kernels, Tensor tensor) {
  if (!tensor.op().name.starts_with("int8_")) return false;
  expect_sound(kernels);
  const auto step = [&]() -> Step& { return lowering.plan.add_step(tensor.op().name, tensor); };
  if (tensor.is("int8_conv")) {
    emit_int8_conv(lowering, kernels, tensor);
  } else if (tensor.is("int8_max_pool")) {
    emit_max_pool(lowering, kernels, step());
  } else if (tensor.is("int8_concat")) {
    emit_concat(lowering, step());
  } else if (tensor.is("int8_sum")) {
    emit_sum(lowering, kernels, step());
  } else if (tensor.is("int8_rescale") || tensor.is("int8_quantise")) {
    emit_rescale(lowering, kernels, step());
  } else {
    return false;
  }
  return true;
}

}  // namespace tercel::cpu
