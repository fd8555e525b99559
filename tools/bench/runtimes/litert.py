"""LiteRT with XNNPACK, channels last. Its int8 models take and give int8."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from runtimes.session import Array, Quantisation, Session, aligned, samples

SETTINGS = {"float": ["default"], "int8": ["default"]}


def to_int8(folder: Path) -> None:
    from ai_edge_quantizer import quantizer, recipe

    model = str(folder / "float.tflite")
    [(signature, ports)] = Interpreter(model).get_signature_list().items()
    feeds = [{ports["inputs"][0]: np.moveaxis(image, 1, -1).copy()} for image in samples(folder)]
    tool = quantizer.Quantizer(model, recipe.static_wi8_ai8())
    tool.quantize(tool.calibrate({signature: feeds})).export_model(str(folder / "int8.tflite"), overwrite=True)


def port(details: dict[str, Any]) -> tuple[Array, Quantisation]:
    scale, zero = details["quantization"]
    return aligned(details["shape"], details["dtype"]), Quantisation(scale or 1, zero)


def load(folder: Path, precision: str, setting: str, threads: int) -> Session:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.options import CpuOptions, Options
    from ai_edge_litert.tensor_buffer import TensorBuffer

    file = str(folder / f"{precision}.tflite")
    description = Interpreter(file)
    image, input_steps = port(description.get_input_details()[0])
    output, output_steps = port(description.get_output_details()[0])
    options = Options(cpu_options=CpuOptions(num_threads=threads))
    model = CompiledModel.from_file(file, options=options)
    inputs, outputs = ([TensorBuffer.create_from_host_memory(array)] for array in (image, output))

    def run() -> Array:
        model.run_by_index(0, inputs, outputs)
        return output

    return Session(image, run, True, input_steps, output_steps)
