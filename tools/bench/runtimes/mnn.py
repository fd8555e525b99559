"""MNN. Its converters are called directly, past the command-line wrappers that hold its usage logger."""

import json
import tempfile
from pathlib import Path
from typing import Any

import MNN
import numpy as np

from runtimes.session import INPUT, ONNX, OUTPUT, Array, Session, samples

SETTINGS = {"float": ["default"], "int8": ["default"]}


def to_float(folder: Path) -> None:
    import _tools

    files = ["--modelFile", str(folder.parent / ONNX), "--MNNModel", str(folder / "float.mnn")]
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--optimizePrefer", "2", *files])
    if not (folder / "float.mnn").exists():
        raise RuntimeError("MNN's converter wrote no model")


def to_int8(folder: Path) -> None:
    import _tools

    with tempfile.TemporaryDirectory() as scratch:
        images, settings = Path(scratch, "images"), Path(scratch, "settings.json")
        for index, image in enumerate(samples(folder)):
            sample = images / str(index)
            sample.mkdir(parents=True)
            image.tofile(sample / f"{INPUT}.txt", sep="\n", format="%.4f")
            ports = {"inputs": [{"name": INPUT, "shape": image.shape}], "outputs": [OUTPUT]}
            (sample / "input.json").write_text(json.dumps(ports))
        methods = {"feature_quantize_method": "KL", "weight_quantize_method": "MAX_ABS", "batch_size": 1}
        settings.write_text(json.dumps({"path": f"{images}/", "input_type": "sequence", **methods}))
        _tools.mnnquant(["mnnquant", str(folder / "float.mnn"), str(folder / "int8.mnn"), str(settings)])
    if not (folder / "int8.mnn").exists():
        raise RuntimeError("MNN's quantiser wrote no model")


def on_host(tensor: Any) -> Any:
    shape = tensor.getShape()
    return MNN.Tensor(shape, MNN.Halide_Type_Float, np.zeros(shape, np.float32), MNN.Tensor_DimensionType_Caffe)


def load(folder: Path, precision: str, setting: str, threads: int) -> Session:
    interpreter = MNN.Interpreter(str(folder / f"{precision}.mnn"))
    options = {"backend": "CPU", "numThread": threads, "precision": "high" if precision == "float" else "normal"}
    session = interpreter.createSession(options)
    inner_input, inner_output = interpreter.getSessionInput(session), interpreter.getSessionOutput(session)
    image, output = on_host(inner_input), on_host(inner_output)
    scores = output.getNumpyData()

    def run() -> Array:
        inner_input.copyFrom(image)
        interpreter.runSession(session)
        inner_output.copyToHostTensor(output)
        return scores

    return Session(image.getNumpyData(), run)
