// Steps that need no more than a loop: formulas, bytes to floats, random numbers, the portable bodies, and ops of a
// user's own.

#include "core/cpu/lowering.h"
#include "core/graph/evaluate.h"
#include "core/plan/bodies.h"
#include "core/plan/formula_group.h"

namespace tercel::cpu {

void emit_formulas(Lowering& lowering, const FormulaGroup& group) {
  const FormulaStep fused(lowering.plan, group);
  const int workers =
      lowering.workers_for(int64_t{group.program.size} * group.program.slot_count() / lowering.kernels.lanes);
  const Place scratch = scratch_for(*fused.step, sizeof(float) * Kernels::formula_scratch_floats);
  Slices slices{fused.program.size, fused.results, /*least=*/4096};
  for (size_t i = 0; i < fused.operands.size(); ++i) {
    if (fused.program.spreads[i].repeat == 1) slices.places.push_back(fused.operands[i]);
  }

  lowering.define(*fused.step, workers, slices, [=, kernel = lowering.kernels.formulas](Worker worker) {
    FormulaPointers pointers{};
    for (size_t i = 0; i < fused.operands.size(); ++i) pointers.operands[i] = worker.at(fused.operands[i]);
    for (size_t i = 0; i < fused.results.size(); ++i) pointers.results[i] = worker.at(fused.results[i]);
    const Range mine = worker.share(fused.program.size);
    kernel(fused.program, pointers, static_cast<int>(mine.first), static_cast<int>(mine.last), worker.at(scratch));
  });
}

PixelScale::PixelScale(Tensor from_pixels, int length) : scale(length), offset(length) {
  const std::vector<double>& scales = from_pixels.attributes().reals("scale");
  const std::vector<double>& offsets = from_pixels.attributes().reals("offset");
  for (int i = 0; i < length; ++i) {
    scale[i] = static_cast<float>(scales[i % scales.size()]);
    offset[i] = static_cast<float>(offsets[i % scales.size()]);
  }
}

bool emit_pixels(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("from_pixels")) return false;
  const int64_t size = tensor.size();
  const auto run = static_cast<int>(tensor.dim(-1) * divide_up(64, tensor.dim(-1)) * 16);
  Step& step = lowering.plan.add_step("from_pixels", tensor);
  const Place x = step.read(tensor.input(0));
  const Place y = step.write(tensor);
  const int64_t channels = tensor.dim(-1);
  lowering.define(step, lowering.workers_for(size / 4), {size / channels, {x, y}, run / channels},
                  [=, factors = PixelScale(tensor, run), kernel = lowering.kernels.from_pixels](Worker worker) {
                    const Range mine = worker.share(size / channels);
                    for (int64_t at = mine.first * channels, end = mine.last * channels; at < end; at += run) {
                      kernel(worker.at<uint8_t>(x) + at, factors.scale.data(), factors.offset.data(),
                             static_cast<int>(std::min<int64_t>(run, end - at)), worker.at(y) + at);
                    }
                  });
  return true;
}

bool emit_uniform(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("uniform")) return false;
  Step& step = lowering.plan.add_step("uniform", tensor);
  const Place key = step.read(tensor.input(0)), y = step.write(tensor);
  const int64_t samples = tensor.dim(0), each = tensor.size() / samples, stream = tensor.attributes().integer("stream");
  lowering.define(
      step, lowering.workers_for(tensor.size()), {samples, {y}}, [=, kernel = lowering.kernels.uniform](Worker worker) {
        const Range mine = worker.share(samples);
        for (int64_t i = mine.first; i < mine.last; ++i)
          kernel(sample_key(key.data<int32_t>(), stream, i), static_cast<int>(each), worker.at(y) + i * each);
      });
  return true;
}

bool emit_body(Lowering& lowering, Tensor tensor) {
  return with_body(tensor, [&](auto body, int count) {
    Step& step = lowering.plan.add_step(tensor.op().name, tensor);
    const BodyPlaces places(step, tensor);
    lowering.define(step, lowering.workers_for(int64_t{count} * 4), [=](Worker worker) {
      const BodyPointers pointers = places.pointers();
      const Range mine = worker.share(count);
      for (auto i = static_cast<int>(mine.first); i < mine.last; ++i) body(pointers, i);
    });
  });
}

bool emit_reference(Lowering& lowering, Tensor tensor) {
  if (tensor.op().formula) return false;
  Step& step = lowering.plan.add_step("reference:" + tensor.op().name, tensor);
  std::vector<View> inputs;
  for (const Tensor input : tensor.inputs()) {
    step.read(input);
    inputs.push_back({input.type()});
  }
  lowering.define(step, 1,
                  [=, reads = step.reads, y = step.write(tensor), result = View{tensor.type()}](Worker) mutable {
                    for (size_t i = 0; i < inputs.size(); ++i) inputs[i].data = reads[i].data();
                    result.data = y.data();
                    run_reference(tensor, inputs, result, DType::f32);
                  });
  return true;
}

}  // namespace tercel::cpu
