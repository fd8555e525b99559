"""ONNX Runtime, with fixed shapes, all optimisations and bound buffers."""

from pathlib import Path

import numpy as np
import onnxruntime

from runtimes.session import INPUT, ONNX, OUTPUT, Array, Session, aligned, samples

onnxruntime.disable_telemetry_events()

# In int8: every operator that it can quantise, or only those that it has fast integer kernels for.
SETTINGS = {"float": ["float"], "int8": ["all", "main"]}
MAIN_OPERATORS = ["Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool", "Concat"]


def to_float(folder: Path) -> None:
    (folder / "float.onnx").write_bytes((folder.parent / ONNX).read_bytes())


def to_int8(folder: Path) -> None:
    from onnxruntime import quantization

    class Reader:
        def __init__(self) -> None:
            self.feeds = ({INPUT: image} for image in samples(folder))

        def get_next(self) -> dict[str, Array] | None:
            return next(self.feeds, None)

    for setting, operators in (("all", None), ("main", MAIN_OPERATORS)):
        # Unsigned activations with signed weights have its fastest kernels on x86.
        quantization.quantize_static(
            folder / "float.onnx",
            folder / f"{setting}.onnx",
            Reader(),
            op_types_to_quantize=operators,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )


def load(folder: Path, precision: str, setting: str, threads: int) -> Session:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(folder / f"{setting}.onnx", options, ["CPUExecutionProvider"])
    image, output = aligned(session.get_inputs()[0].shape), aligned(session.get_outputs()[0].shape)
    binding = session.io_binding()
    binding.bind_input(INPUT, "cpu", 0, np.float32, image.shape, image.ctypes.data)
    binding.bind_output(OUTPUT, "cpu", 0, np.float32, output.shape, output.ctypes.data)

    def run() -> Array:
        session.run_with_iobinding(binding)
        return output

    return Session(image, run)
