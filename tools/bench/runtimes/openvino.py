"""OpenVINO, with its latency hint, and NNCF for int8."""

from pathlib import Path

import openvino

from runtimes.session import ONNX, Array, Session, samples

SETTINGS = {"float": ["channels-first", "channels-last"], "int8": ["channels-first", "channels-last"]}


def to_float(folder: Path) -> None:
    openvino.save_model(openvino.Core().read_model(folder.parent / ONNX), folder / "float.xml", compress_to_fp16=False)


def to_int8(folder: Path) -> None:
    import nncf

    images = list(samples(folder))
    model = nncf.quantize(
        openvino.Core().read_model(folder / "float.xml"),
        nncf.Dataset(images),
        preset=nncf.QuantizationPreset.PERFORMANCE,
        subset_size=len(images),
        # It takes long, and changes only the values of the biases.
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    openvino.save_model(model, folder / "int8.xml", compress_to_fp16=False)


def with_channels_last(model: openvino.Model) -> openvino.Model:
    steps = openvino.preprocess.PrePostProcessor(model)
    for port, ends in ((model.input(), steps.input()), (model.output(), steps.output())):
        if sides := "DHW"[5 - len(port.shape) :]:
            ends.model().set_layout(openvino.Layout(f"NC{sides}"))
            ends.tensor().set_layout(openvino.Layout(f"N{sides}C"))
    return steps.build()


def load(folder: Path, precision: str, setting: str, threads: int) -> Session:
    core, channels_last = openvino.Core(), setting == "channels-last"
    model = core.read_model(folder / f"{precision}.xml")
    options = {"PERFORMANCE_HINT": "LATENCY", "NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": threads}
    if precision == "float":
        # It would take bfloat16 where the processor has it.
        options["INFERENCE_PRECISION_HINT"] = "f32"
    compiled = core.compile_model(with_channels_last(model) if channels_last else model, "CPU", options)
    request = compiled.create_infer_request()
    output = request.get_output_tensor().data

    def run() -> Array:
        request.infer(share_outputs=True)
        return output

    return Session(request.get_input_tensor().data, run, channels_last)
