#include "core/cuda/lowering.h"

namespace tercel::cuda {
namespace {

// A step that reuses memory must wait for its last reader. Resting it for this many steps keeps a weight gradient from
// holding up the chain of input gradients that it runs beside.
constexpr int memory_rest = 16;

bool is_aligned(Place place) { return place.offset % sizeof(Pack<4>) == 0; }

bool emit_pixels(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("from_pixels")) return false;
  Step& step = lowering.plan.add_step("from_pixels", tensor);
  const Place x = step.read(tensor.input(0)), y = step.write(tensor), factors = pixel_factors(lowering, tensor);
  const auto count = static_cast<int>(tensor.size()), channels = static_cast<int>(tensor.dim(-1));
  lowering.define_kernel(step,
                         [=] { return PixelsBody{count, channels, x.data<uint8_t>(), factors.data(), y.data()}; });
  return true;
}

bool emit_body(Lowering& lowering, Tensor tensor) {
  return with_body(tensor, [&](auto body, int count) {
    Step& step = lowering.plan.add_step(tensor.op().name, tensor);
    lowering.define_kernel(step, [=, places = BodyPlaces(step, tensor)] {
      return SharedBody<decltype(body)>{count, body, places.pointers()};
    });
  });
}

}  // namespace

Lowering::Lowering(const Graph& graph, bool fuse, Machine& machine)
    : plan(graph, memory_rest), fuse(fuse), machine(machine) {
  const auto emit = [&](Tensor tensor) {
    const auto emitters = {emit_stem,         emit_conv, emit_pool,   emit_normalise,
                           emit_resized_loss, emit_sum,  emit_pixels, emit_body};
    return std::ranges::any_of(emitters, [&](auto emitter) { return emitter(*this, tensor); });
  };
  plan.build(fuse, emit, [&](const FormulaGroup& group) { emit_formulas(*this, group); });
}

void Lowering::define(const Step& step, std::function<void()> launch) {
  launches_.resize(std::max<size_t>(launches_.size(), step.id + 1));
  launches_[step.id] = std::move(launch);
}

Place Lowering::table(std::vector<float> values) {
  const size_t bytes = values.size() * sizeof(float);
  return {&tables.emplace_back(Table{{.bytes = bytes}, std::move(values)}).buffer};
}

bool Lowering::starts_a_pack(Tensor tensor) { return !tensor || is_aligned(plan.place(tensor)); }

int Lowering::pack_width(const Step& step, int run) {
  const bool aligned = std::ranges::all_of(step.reads, is_aligned) && std::ranges::all_of(step.writes, is_aligned);
  return run % 4 == 0 && aligned ? 4 : 1;
}

std::function<SumLayout()> Lowering::divide_sum(Step& step, SumLayout layout, size_t total_bytes) {
  // As many blocks as an H100 holds at once, so long as each thread has a few rows.
  constexpr int enough_blocks = 1024;
  constexpr int least_rows = 4;
  const int rows_abreast = SumLayout::threads / layout.strip_width();
  layout.slices = std::max(std::min(layout.rows / (rows_abreast * least_rows), enough_blocks / layout.strips()), 1);
  Place partial, arrivals;
  if (layout.slices > 1) {
    partial = step.scratch(total_bytes * layout.strips() * layout.slices * layout.strip_width());
    arrivals = table(std::vector<float>(layout.strips()));
  }
  return [=] {
    return SumLayout{layout.groups, layout.rows,    layout.columns,
                     layout.slices, partial.data(), arrivals.data<unsigned>()};
  };
}

Place pixel_factors(Lowering& lowering, Tensor from_pixels) {
  std::vector<float> factors;
  for (const char* key : {"scale", "offset"}) factors.append_range(from_pixels.attributes().reals(key));
  return lowering.table(std::move(factors));
}

}  // namespace tercel::cuda
