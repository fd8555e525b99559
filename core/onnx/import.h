#pragma once

#include "core/graph/evaluate.h"
#include "core/onnx/file.h"
#include "core/program.h"

// From an ONNX file to a graph. Whatever does not depend on the data is worked out here, shapes included. An operator
// or a mode that is not supported is an InputError that names it. docs/onnx.md lists both.

namespace tercel::onnx {

// The file's input, if it has only one.
const Port& image_port(const File& file);
inline bool takes_bytes(const File& file) { return image_port(file).element == Element::u8; }
// "[any, 3, 224, 224]"
std::string declared_shape(const Port& port);

// Adds a network that takes one image to the graph of `images`, and frees its batch size. Both `images` and the outputs
// that it returns have their channels last, wherever the file has them.
std::vector<NamedTensor> import_network(const File& file, Tensor images);
// An output of any shape as [batch, values].
Tensor values_of_each_sample(Tensor output);

// Refuses what shows without any data: operators that we lack, and types of input and output.
void expect_runnable(const File& file);
// Runs any file once. Inputs and outputs have the file's own names, types and order of axes.
Values run(const File& file, const Values& inputs, CompileOptions options = {});

}  // namespace tercel::onnx
