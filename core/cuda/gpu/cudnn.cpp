// Dense convolution through cuDNN's graph API.

#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/cuda/gpu/libraries.h"

#define TERCEL_CUDNN_TAKES_DESCRIPTIONS (CUDNN_VERSION >= 90800)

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
  // Zero if cuDNN has none to offer.
  int64_t count_descriptors(cudnnBackendAttributeName_t name) const {
    int64_t count = 0;
    const cudnnStatus_t status =
        cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr);
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return 0;
    check(status, "cudnnBackendGetAttribute");
    return count;
  }
  // cuDNN fills descriptors that the caller has made.
  std::vector<Descriptor> descriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                      int64_t most) const {
    if (most == 0) return {};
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

Direction direction_of(const ConvProblem& problem) {
#define NAME(part) CUDNN_ATTR_OPERATION_CONVOLUTION_##part
  // clang-format off
  if (problem.direction == ConvProblem::Direction::forward) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            NAME(FORWARD_ALPHA), NAME(FORWARD_BETA), NAME(FORWARD_CONV_DESC),
            NAME(FORWARD_X), NAME(FORWARD_W), NAME(FORWARD_Y), first_input, second_input, op_result};
  }
  if (problem.direction == ConvProblem::Direction::input_grad) {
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

Descriptor describe_operation(const ConvProblem& problem) {
  const Window& window = problem.window;
  const int alignment = problem.alignment;
  std::vector axes{window.height, window.width};
  if (window.depth != WindowAxis()) axes.insert(axes.begin(), window.depth);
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
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&WindowAxis::pad))
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowAxis::dilation))
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowAxis::stride))
          .finalise();
  const Direction d = direction_of(problem);
  return Descriptor(d.type)
      .set(d.alpha, CUDNN_TYPE_FLOAT, 1.0F)
      .set(d.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .set(d.convolution, convolution)
      .set(d.x, describe_tensor(d.x_role, window.batch, window.in_channels, each(&WindowAxis::in), alignment))
      .set(d.w,
           describe_tensor(d.w_role, window.out_channels, window.group_inputs(), each(&WindowAxis::size), alignment))
      .set(d.y, describe_tensor(d.y_role, window.batch, window.out_channels, each(&WindowAxis::out), alignment));
}

// Many engines copy all three tensors into another layout, with their channels padded.
size_t most_workspace_bytes(const ConvProblem& problem) {
  const std::array sizes = problem.sizes();
  return 2 * sizeof(float) * std::reduce(sizes.begin(), sizes.end(), size_t{0}) + (64 << 20);
}

// The GPU that plans are made for: the one behind a handle, or one that is only described.
struct Target {
  Owned<cudnnHandle_t, cudnnDestroy> handle;
  std::optional<Descriptor> description;

  void name_in_graph(Descriptor& graph) const {
    if (handle) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.get());
  }
  void name_in_heuristics([[maybe_unused]] Descriptor& heuristics) const {
#if TERCEL_CUDNN_TAKES_DESCRIPTIONS
    if (description) heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *description);
#endif
  }
  void name_in_plan(Descriptor& plan) const {
    if (handle) plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle.get());
#if TERCEL_CUDNN_TAKES_DESCRIPTIONS
    if (description) plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *description);
#endif
  }
};

class Cudnn final : public Library {
 public:
  Cudnn(Target target, bool tf32) : target_(std::move(target)), tf32_(tf32) {}

  std::vector<Algorithm> list_algorithms(const ConvProblem& problem) override {
    std::vector<Algorithm> algorithms;
    for (const Descriptor& engine : list_engines(problem))
      algorithms.emplace_back([this, problem, engine] { return prepare(problem, engine); });
    return algorithms;
  }

 private:
  // Engine configurations, the most promising first.
  std::vector<Descriptor> list_engines(const ConvProblem& problem) const {
    const Descriptor operation = describe_operation(problem);
    if (!operation.try_finalise()) return {};
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    target_.name_in_graph(graph);
    if (!graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation).try_finalise()) return {};
    std::vector<Descriptor> engines;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
      target_.name_in_heuristics(heuristics);
      if (!heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode).try_finalise()) continue;
      const int64_t count = heuristics.count_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS);
      std::ranges::copy_if(
          heuristics.descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count),
          std::back_inserter(engines), [&](const Descriptor& engine) { return is_acceptable(engine); });
    }
    return engines;
  }

  bool is_acceptable(const Descriptor& configuration) const {
    const std::vector<Descriptor> found =
        configuration.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
    if (found.empty()) return false;
    const Descriptor& engine = found[0];
    const auto numerics = engine.values<cudnnBackendNumericalNote_t>(
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
        CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::contains(numerics, note); };
    // Fourier transforms and Winograd's largest tile round enough to be taken for a fault by the check against the CPU.
    // An engine that is compiled at run time would add seconds to every start.
    return !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && !has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
           !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) && !has(CUDNN_NUMERICAL_NOTE_FFT) &&
           !has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13) && (tf32_ || !has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) &&
           !std::ranges::contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
  }

  // Empty if the engine declines after all, or wants a workspace out of proportion to its operands.
  std::optional<LibraryCall> prepare(const ConvProblem& problem, const Descriptor& engine) const {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    target_.name_in_plan(plan);
    if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine).try_finalise()) return std::nullopt;
    const size_t bytes = plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
    if (bytes > most_workspace_bytes(problem)) return std::nullopt;
    const auto run = [plan, handle = target_.handle.get()](const float* a, const float* b, float* result,
                                                           void* workspace) {
      Descriptor pointers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
      pointers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, Integers{first_input, second_input, op_result})
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::vector<const void*>{a, b, result})
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
          .finalise();
      TERCEL_CHECK(cudnnBackendExecute(handle, plan.get(), pointers.get()));
    };
    return LibraryCall{"cudnn", bytes, run};
  }

  Target target_;
  bool tf32_;
};

}  // namespace

std::unique_ptr<Library> open_cudnn(cudaStream_t stream, bool tf32) {
  cudnnHandle_t handle = nullptr;
  TERCEL_CHECK(cudnnCreate(&handle));
  Target target{Owned<cudnnHandle_t, cudnnDestroy>(handle)};
  TERCEL_CHECK(cudnnSetStream(handle, stream));
  return std::make_unique<Cudnn>(std::move(target), tf32);
}

std::unique_ptr<Library> open_cudnn_for([[maybe_unused]] const std::string& properties, [[maybe_unused]] bool tf32) {
#if TERCEL_CUDNN_TAKES_DESCRIPTIONS
  Descriptor description(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  const std::vector<char> text(properties.c_str(), properties.c_str() + properties.size() + 1);
  if (description.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, text).try_finalise())
    return std::make_unique<Cudnn>(Target{.description = description}, tf32);
#endif
  return nullptr;
}

size_t cudnn_version() { return cudnnGetVersion(); }

// libcudnn.so only loads the others, from its own folder.
void expect_all_of_cudnn() {
  Dl_info loader{};
  if (!dladdr(reinterpret_cast<void*>(&cudnnCreate), &loader)) throw InputError("cuda: cannot find cuDNN's folder");
  const fs::path folder = fs::path(loader.dli_fname).parent_path();
  for (const char* part : {"graph", "heuristic", "engines_precompiled", "engines_runtime_compiled"}) {
    const fs::path file = folder / fmt::format("libcudnn_{}.so.{}", part, CUDNN_MAJOR);
    if (!fs::exists(file)) throw InputError("cuda: a part of cuDNN is missing ({}); install cuDNN 9", file.string());
  }
}

}  // namespace tercel::cuda
