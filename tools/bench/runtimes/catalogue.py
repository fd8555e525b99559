"""The list of peers. It imports none of them, since they live in other virtual environments."""

from dataclasses import dataclass

PRECISIONS = ("float", "int8")


@dataclass(frozen=True)
class Step:
    """A function of this package that is given a folder to fill. A peer's folder is inside that of its network."""

    function: str
    environment: str = "runtimes"
    packages: tuple[str, ...] = ()  # those whose versions decide the result, beside the peer's own
    recipe: int = 1  # raise it when the function changes, or the cache will keep its old results


@dataclass(frozen=True)
class Runtime:
    name: str
    package: str
    module: str  # it has `load`, and the `SETTINGS` that are worth a try
    to_float: Step
    to_int8: Step


EXPORT = Step("from_torch.export", "peers", ("torch",))
RUNTIMES = [
    Runtime("ONNX Runtime", "onnxruntime", "onnx_runtime", Step("onnx_runtime.to_float"), Step("onnx_runtime.to_int8")),
    Runtime(
        "OpenVINO", "openvino", "openvino", Step("openvino.to_float"), Step("openvino.to_int8", packages=("nncf",))
    ),
    Runtime("ncnn", "ncnn", "ncnn", Step("pnnx.to_float", "peers", ("pnnx",)), Step("ncnn_int8.to_int8")),
    Runtime(
        "LiteRT",
        "ai-edge-litert",
        "litert",
        Step("from_torch.to_litert", "litert", ("litert-torch",)),
        Step("litert.to_int8", "litert", ("ai-edge-quantizer",)),
    ),
    Runtime("MNN", "mnn", "mnn", Step("mnn.to_float"), Step("mnn.to_int8")),
]
