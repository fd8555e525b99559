// ONNX's own test cases, from Debian's libonnx-testdata.

#include <onnx/onnx_pb.h>

#include <cmath>
#include <regex>

#include "core/onnx/import.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

const fs::path test_data = "/usr/share/libonnx-testdata/data";

// Empty for a type that we have no arrays of, and for what is no tensor.
std::optional<Array> read_tensor(const fs::path& file) {
  using Proto = ::onnx::TensorProto;
  const std::map<int, DType> dtypes{{Proto::FLOAT, DType::f32},
                                    {Proto::UINT8, DType::u8},
                                    {Proto::INT32, DType::i32},
                                    {Proto::INT64, DType::i64},
                                    {Proto::BOOL, DType::boolean}};
  Proto tensor;
  if (!tensor.ParseFromString(read_file(file)) || !tensor.has_raw_data() || !dtypes.contains(tensor.data_type()))
    return std::nullopt;
  Array array(Type{{tensor.dims().begin(), tensor.dims().end()}, dtypes.at(tensor.data_type())});
  if (tensor.raw_data().size() != array.bytes().size()) return std::nullopt;
  std::ranges::copy(tensor.raw_data(), static_cast<char*>(array.view().data));
  return array;
}

void expect_close(const Array& found, const std::optional<Array>& wanted) {
  if (!wanted) FAIL() << "it ran, though its output has a type that we lack";
  ASSERT_EQ(to_string(found.type()), to_string(wanted->type()));
  if (found.type().dtype != DType::f32) {
    EXPECT_TRUE(found.bytes() == wanted->bytes());
    return;
  }
  for (int64_t i = 0; i < found.size(); ++i) {
    const float a = found.as()[i], b = wanted->as()[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    ASSERT_NEAR(a, b, 1e-5 + 1e-4 * std::abs(b)) << "at " << i;
  }
}

// The message if the case is refused, and nothing if it runs.
std::optional<std::string> run_case(const onnx::File& file, const fs::path& folder) try {
  const auto tensor = [&](const char* kind, size_t index) {
    return read_tensor(folder / fmt::format("test_data_set_0/{}_{}.pb", kind, index));
  };
  Values inputs;
  for (size_t i = 0; i < file.inputs.size(); ++i) {
    if (const std::optional<Array> array = tensor("input", i)) inputs[file.inputs[i].name] = *array;
  }
  const Values outputs = onnx::run(file, inputs, {.threads = 1});
  for (size_t i = 0; i < file.outputs.size(); ++i) expect_close(outputs.at(file.outputs[i].name), tensor("output", i));
  return std::nullopt;
} catch (const InputError& error) {
  return error.what();
}

// Whether it is in float32, from opset 7 on, and uses only operators that vision networks are made of.
bool is_for_vision(const onnx::File& file) {
  static const std::regex operators(
      "Conv|ConvTranspose|Gemm|MatMul|(Batch|Instance|Layer)Normalization|LRN|(Global)?(Max|Average)Pool|GRU|Resize|"
      "Upsample|Pad|Concat|Split|Slice|Gather|Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Expand|Tile|DepthToSpace|"
      "SpaceToDepth|Reduce(Mean|Sum|Max)|ArgMax|(Log)?Softmax|Dropout|Identity|Cast|Constant|Shape|Add|Sub|Mul|Div|Pow|"
      "Min|Max|Sum|Mean|Clip|(Leaky|P)?Relu|Elu|Selu|(Hard)?Sigmoid|HardSwish|Tanh|Softplus|Exp|Log|Sqrt|Erf");
  const auto plain = [](const onnx::Port& port) {
    return port.element == onnx::Element::f32 || port.element == onnx::Element::i64;
  };
  return file.opset >= 7 && std::ranges::all_of(file.inputs, plain) && plain(file.outputs[0]) &&
         std::ranges::all_of(file.operations, [](const auto& one) { return std::regex_match(one.type, operators); });
}

class Conformance : public testing::TestWithParam<const char*> {};

TEST_P(Conformance, EachCaseGivesTheRightValuesOrIsRefusedByName) {
  if (!fs::exists(test_data)) GTEST_SKIP() << "install libonnx-testdata";
  // docs/onnx.md lists these.
  const std::regex left_out(
      "training_mode|MaxPool.*dilations|(MaxPool|Dropout): (its|the) output|tf_crop_and_resize|"
      "align_corners with scales|empty tensors");
  int passed = 0, refused = 0;
  for (const fs::path& folder : fs::directory_iterator(test_data / GetParam())) {
    SCOPED_TRACE(folder.filename());
    const onnx::File file = onnx::read(folder / "model.onnx");
    const std::optional<std::string> refusal = run_case(file, folder);
    ++(refusal ? refused : passed);
    if (!refusal) continue;
    const auto is_named = [&](const onnx::Operation& one) { return refusal->contains(one.type); };
    EXPECT_TRUE(std::ranges::any_of(file.operations, is_named)) << *refusal;
    EXPECT_TRUE(!is_for_vision(file) || std::regex_search(*refusal, left_out)) << *refusal;
  }
  EXPECT_GT(passed, 0);
  fmt::print("{} pass, and {} are refused\n", passed, refused);
}

INSTANTIATE_TEST_SUITE_P(Onnx, Conformance, testing::Values("node", "pytorch-converted", "pytorch-operator", "simple"));

}  // namespace
}  // namespace tercel
