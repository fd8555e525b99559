"""Adds int8 scales to an ncnn model, since ncnn's wheel lacks `ncnn2table` and `ncnn2int8`.

Like them, it gives weights a scale for each output channel, and has a convolution that feeds another requantise for
it. ncnn rounds the weights as it loads them.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import prod
from pathlib import Path

import ncnn
import numpy as np

from runtimes.ncnn import read
from runtimes.session import Array, samples

CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
QUANTISED = (*CONVOLUTIONS, "InnerProduct")
# The numbers of ncnn's parameters: whether there is a bias, and how many weights.
BIAS_AND_WEIGHTS = dict.fromkeys((*CONVOLUTIONS, "Convolution3D"), (5, 6)) | {"InnerProduct": (1, 2)}
OUTPUTS, GROUPS, SCALE_TERM = 0, 7, 8
REQUANTISES = 100  # added to the scale term


@dataclass(frozen=True)
class Layer:
    kind: str
    inputs: list[str]
    outputs: list[str]
    parameters: dict[str, str]

    @staticmethod
    def parse(line: str) -> "Layer":
        kind, _name, inputs, outputs, *rest = line.split()
        middle, end = int(inputs), int(inputs) + int(outputs)
        return Layer(kind, rest[:middle], rest[middle:end], dict(pair.split("=") for pair in rest[end:]))

    def __getitem__(self, number: int) -> int:
        return int(self.parameters.get(str(number), 0))

    def words(self) -> int:
        """Its length in the file of weights. A tag of one word comes before a convolution's."""
        if self.kind in BIAS_AND_WEIGHTS:
            bias, weights = BIAS_AND_WEIGHTS[self.kind]
            return 1 + self[weights] + self[bias] * self[OUTPUTS]
        if self.kind == "MemoryData":
            return prod(self[side] or 1 for side in (0, 1, 11, 2))
        return 4 * self[OUTPUTS] if self.kind == "BatchNorm" else 0


def scales(largest: Array) -> Array:
    return np.atleast_1d(127 / np.maximum(largest, 1e-6)).astype(np.float32)


def calibrate(folder: Path, blobs: list[str]) -> dict[str, Array]:
    net = read(folder, "float", threads=1)
    largest: dict[str, float] = defaultdict(float)
    for image in samples(folder):
        with net.create_extractor() as extractor:
            extractor.set_light_mode(False)
            extractor.input("in0", ncnn.Mat(image[0]))
            for blob in blobs:
                largest[blob] = max(largest[blob], np.abs(extractor.extract(blob)[1]).max())
    return {blob: scales(value) for blob, value in largest.items()}


def to_int8(folder: Path) -> None:
    magic, counts, *lines = (folder / "float.ncnn.param").read_text().splitlines()
    layers = list(map(Layer.parse, lines))
    *parts, rest = np.split(
        np.fromfile(folder / "float.ncnn.bin", np.float32), np.cumsum(list(map(Layer.words, layers)))
    )
    if rest.size:
        raise RuntimeError("a layer has weights whose length is not known here")
    blob_scales = calibrate(folder, [layer.inputs[0] for layer in layers if layer.kind in QUANTISED])
    # A blob has one reader, since ncnn branches with a layer of its own.
    convolved = {layer.inputs[0] for layer in layers if layer.kind in CONVOLUTIONS}
    for index, layer in enumerate(layers):
        if layer.kind not in QUANTISED:
            continue
        weights = parts[index][1 : 1 + layer[BIAS_AND_WEIGHTS[layer.kind][1]]]
        rows, term = (layer[GROUPS], 1) if layer.kind == "ConvolutionDepthWise" else (layer[OUTPUTS], 2)
        added = [scales(np.abs(weights).reshape(rows, -1).max(1)), blob_scales[layer.inputs[0]]]
        if layer.kind in CONVOLUTIONS and layer.outputs[0] in convolved:
            added.append(blob_scales[layer.outputs[0]])
            term += REQUANTISES
        lines[index] += f" {SCALE_TERM}={term}"
        parts[index] = np.concatenate([parts[index], *added])
    (folder / "int8.ncnn.param").write_text("\n".join([magic, counts, *lines, ""]))
    np.concatenate(parts).tofile(folder / "int8.ncnn.bin")
