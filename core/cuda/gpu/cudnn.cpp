// Dense convolution through cuDNN's graph API. Its heuristics list engines, and the fastest of the first few that
// repeat bit for bit is found by timing, once for each shape.

#include <cudnn.h>

#include <limits>

#include "core/base/error.h"
#include "core/cuda/choices.h"
#include "core/cuda/gpu/launch.h"
#include "core/cuda/gpu/libraries.h"

namespace tercel::cuda {

static void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char detail[256] = {};
  cudnnGetLastErrorString(detail, sizeof(detail));
  if (status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED)
    throw InputError("cuda: a part of cuDNN is missing ({}); install cuDNN 9", detail);
  fail(call, fmt::format("{} {}", cudnnGetErrorString(status), detail).c_str());
}

namespace {

using Integers = std::vector<int64_t>;

// Copies are handles to the same descriptor, which keeps alive those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t raw = nullptr;
    TERCEL_CHECK(cudnnBackendCreateDescriptor(type, &raw));
    raw_.reset(raw, Releaser<cudnnBackendDestroyDescriptor>());
  }

  cudnnBackendDescriptor_t get() const { return raw_.get(); }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    TERCEL_CHECK(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), values.data()));
    return *this;
  }
  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    return set(name, type, std::vector{value});
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Integers& values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.push_back(part);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
  }

  Descriptor& finalise() {
    TERCEL_CHECK(cudnnBackendFinalize(get()));
    return *this;
  }
  // False if cuDNN declines what it describes. Engines do so with several statuses, so any counts but a missing
  // library.
  bool try_finalise() const {
    const cudnnStatus_t status = cudnnBackendFinalize(get());
    if (status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED) check(status, "cudnnBackendFinalize");
    return status == CUDNN_STATUS_SUCCESS;
  }

  template <class T>
  std::vector<T> values(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most) const {
    std::vector<T> values(most);
    int64_t count = 0;
    TERCEL_CHECK(cudnnBackendGetAttribute(get(), name, type, most, &count, values.data()));
    values.resize(std::min(count, most));
    return values;
  }
  // cuDNN fills descriptors that the caller has made.
  std::vector<Descriptor> descriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                      int64_t most) const {
    std::vector<Descriptor> found;
    std::vector<cudnnBackendDescriptor_t> raw(most);
    for (cudnnBackendDescriptor_t& one : raw) {
      one = found.emplace_back(type).get();
      found.back().parts_.push_back(*this);
    }
    int64_t count = 0;
    const cudnnStatus_t status =
        cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count, raw.data());
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return {};
    check(status, "cudnnBackendGetAttribute");
    found.erase(found.begin() + std::min(count, most), found.end());
    return found;
  }

 private:
  std::vector<Descriptor> parts_;
  std::shared_ptr<void> raw_;
};

// The names by which a variant pack gives pointers: the op's two inputs, and its result.
enum Role : int64_t { first_input = 1, second_input, op_result };

// One of the three ops, as cuDNN spells it.
struct Direction {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t alpha, beta, convolution, x, w, y;
  Role x_role, w_role, y_role;
};

Direction direction_of(Tensor conv) {
#define NAME(part) CUDNN_ATTR_OPERATION_CONVOLUTION_##part
  // clang-format off
  if (conv.is("conv")) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            NAME(FORWARD_ALPHA), NAME(FORWARD_BETA), NAME(FORWARD_CONV_DESC),
            NAME(FORWARD_X), NAME(FORWARD_W), NAME(FORWARD_Y), first_input, second_input, op_result};
  }
  if (conv.is("conv_input_grad")) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            NAME(BWD_DATA_ALPHA), NAME(BWD_DATA_BETA), NAME(BWD_DATA_CONV_DESC),
            NAME(BWD_DATA_DX), NAME(BWD_DATA_W), NAME(BWD_DATA_DY), op_result, second_input, first_input};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          NAME(BWD_FILTER_ALPHA), NAME(BWD_FILTER_BETA), NAME(BWD_FILTER_CONV_DESC),
          NAME(BWD_FILTER_X), NAME(BWD_FILTER_DW), NAME(BWD_FILTER_DY), first_input, op_result, second_input};
  // clang-format on
#undef NAME
}

// cuDNN lists axes as [outer, channels, spatial...], and the strides say that channels come last.
Descriptor describe_tensor(Role role, int64_t outer, int64_t channels, Integers sizes, int alignment) {
  sizes.insert(sizes.begin(), {outer, channels});
  Integers strides(sizes.size(), 1);
  int64_t stride = channels;
  for (size_t axis = sizes.size() - 1; axis >= 2; stride *= sizes[axis--]) strides[axis] = stride;
  strides[0] = stride;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Integers{role})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Integers{alignment})
      .finalise();
}

// Several amounts give the same output. More engines take even padding, so that is preferred.
int padding_after(const WindowAxis& axis) {
  const int needed = axis.source(axis.out - 1, axis.size - 1) + 1 - axis.in;
  return axis.pad >= needed && axis.pad < needed + axis.stride ? axis.pad : std::max(needed, 0);
}

Descriptor describe_operation(Tensor conv, int alignment) {
  const Window window = window_of(conv);
  std::vector axes{window.height, window.width};
  if (conv.rank() == 5) axes.insert(axes.begin(), window.depth);
  const auto each = [&](auto property) {
    Integers values(axes.size());
    std::ranges::transform(axes, values.begin(), property);
    return values;
  };
  const Descriptor convolution =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Integers{std::ssize(axes)})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&WindowAxis::pad))
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(padding_after))
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowAxis::dilation))
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowAxis::stride))
          .finalise();
  const Direction d = direction_of(conv);
  return Descriptor(d.type)
      .set(d.alpha, CUDNN_TYPE_FLOAT, 1.0F)
      .set(d.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .set(d.convolution, convolution)
      .set(d.x, describe_tensor(d.x_role, window.batch, window.in_channels, each(&WindowAxis::in), alignment))
      .set(d.w,
           describe_tensor(d.w_role, window.out_channels, window.group_inputs(), each(&WindowAxis::size), alignment))
      .set(d.y, describe_tensor(d.y_role, window.batch, window.out_channels, each(&WindowAxis::out), alignment));
}

size_t operand_bytes(Tensor conv) {
  return conv.input(0).type().bytes() + conv.input(1).type().bytes() + conv.type().bytes();
}

class Cudnn final : public Library {
 public:
  Cudnn(cudaStream_t stream, bool tf32, std::string gpu_name)
      : stream_(stream), tf32_(tf32), gpu_name_(std::move(gpu_name)) {
    cudnnHandle_t handle = nullptr;
    TERCEL_CHECK(cudnnCreate(&handle));
    handle_.reset(handle);
    TERCEL_CHECK(cudnnSetStream(handle, stream));
  }

  std::optional<LibraryCall> find_convolution(Tensor conv, int alignment) override {
    const std::vector<Descriptor> engines = list_engines(conv, alignment);
    // Below a million multiply-adds, any engine takes about as long as its launch.
    const bool worth_timing = engines.size() > 1 && window_of(conv).multiply_adds() >= 1'000'000;
    const std::string key = fmt::format("{} cudnn={} tf32={} alignment={} {}({}, {}) {}", gpu_name_, cudnnGetVersion(),
                                        tf32_, alignment, conv.op().name, to_string(conv.input(0).shape()),
                                        to_string(conv.input(1).shape()), to_string(conv.attributes()));
    const size_t choice = worth_timing ? remembered_choice(key, [&] { return find_fastest(conv, engines); }) : 0;
    for (size_t i = 0; i < engines.size(); ++i) {
      if (auto call = prepare(conv, engines[(choice + i) % engines.size()])) return call;
    }
    return std::nullopt;
  }

 private:
  // Engine configurations, the most promising first.
  std::vector<Descriptor> list_engines(Tensor conv, int alignment) const {
    constexpr int64_t most_listed = 64;
    const Descriptor operation = describe_operation(conv, alignment);
    if (!operation.try_finalise()) return {};
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle_.get());
    if (!graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation).try_finalise()) return {};
    std::vector<Descriptor> engines;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
      if (!heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode).try_finalise()) continue;
      std::ranges::copy_if(
          heuristics.descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, most_listed),
          std::back_inserter(engines), [&](const Descriptor& engine) { return is_acceptable(engine); });
    }
    return engines;
  }

  bool is_acceptable(const Descriptor& configuration) const {
    const Descriptor engine =
        configuration.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    const auto numerics = engine.values<cudnnBackendNumericalNote_t>(
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
        CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(numerics, note) > 0; };
    // An engine that is compiled at run time would add seconds to every start.
    return !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && !has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
           !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) &&
           (tf32_ || !has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) &&
           std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
  }

  // Empty if the engine declines after all, or wants a workspace out of proportion to its operands.
  std::optional<LibraryCall> prepare(Tensor conv, const Descriptor& engine) const {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_.get());
    if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine).try_finalise()) return std::nullopt;
    const size_t bytes = plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
    if (bytes > std::max<size_t>(operand_bytes(conv), 64 << 20)) return std::nullopt;
    const auto run = [plan, handle = handle_.get()](const float* a, const float* b, float* result, void* workspace) {
      Descriptor pointers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
      pointers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, Integers{first_input, second_input, op_result})
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::vector<const void*>{a, b, result})
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
          .finalise();
      TERCEL_CHECK(cudnnBackendExecute(handle, plan.get(), pointers.get()));
    };
    return LibraryCall{"cudnn", bytes, run};
  }

  int find_fastest(Tensor conv, const std::vector<Descriptor>& engines) const {
    constexpr int most_timed = 24;
    const DeviceMemory a = random_values(conv.input(0)), b = random_values(conv.input(1)), result = random_values(conv);
    const auto floats = [](const DeviceMemory& memory) { return reinterpret_cast<float*>(memory.get()); };
    int fastest = 0;
    double least_seconds = std::numeric_limits<double>::infinity();
    for (int i = 0, timed = 0; a && b && result && i < std::ssize(engines) && timed < most_timed; ++i) {
      const std::optional<LibraryCall> call = prepare(conv, engines[i]);
      if (!call) continue;
      const DeviceMemory workspace = try_allocate(call->workspace_bytes);
      if (!workspace) continue;
      const double seconds = time([&] { call->run(floats(a), floats(b), floats(result), workspace.get()); });
      ++timed;
      if (seconds >= least_seconds) continue;
      least_seconds = seconds;
      fastest = i;
    }
    return fastest;
  }

  // Zeros would draw less power, and so run faster than real values do.
  DeviceMemory random_values(Tensor tensor) const {
    DeviceMemory memory = try_allocate(tensor.type().bytes());
    if (memory)
      launch_kernel(NoiseBody{static_cast<int>(tensor.size()), reinterpret_cast<float*>(memory.get())}, stream_);
    return memory;
  }

  // As a graph, which is how it will run: a plain call takes the host longer than many kernels take the GPU. An engine
  // that refuses to run or to be captured takes for ever; if the GPU itself has failed, the next call says so.
  double time(const std::function<void()>& enqueue) const try {
    constexpr int rounds = 4, repeats = 3;
    const Event start = make_event(cudaEventDefault), end = make_event(cudaEventDefault);
    const CapturedGraph graph = capture(stream_, [&] {
      record_in_graph(start, stream_);
      for (int i = 0; i < repeats; ++i) enqueue();
      record_in_graph(end, stream_);
    });
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < rounds; ++round) {
      TERCEL_CHECK(cudaGraphLaunch(graph.get(), stream_));
      best = std::min(best, seconds_between(start, end));
    }
    return best;
  } catch (const Error&) {
    return std::numeric_limits<double>::infinity();
  }

  Owned<cudnnHandle_t, cudnnDestroy> handle_;
  cudaStream_t stream_;
  bool tf32_;
  std::string gpu_name_;
};

}  // namespace

std::unique_ptr<Library> open_cudnn(cudaStream_t stream, bool tf32, const std::string& gpu_name) {
  return std::make_unique<Cudnn>(stream, tf32, gpu_name);
}

}  // namespace tercel::cuda
