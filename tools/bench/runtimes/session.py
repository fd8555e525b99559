"""What the peers have in common: the files of an exported network, and a loaded model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # NumPy's
INPUT, OUTPUT = "images", "outputs"
ONNX, TWIN, IMAGES, EXPECTED = "model.onnx", "twin.pt", "images.npy", "expected.npy"


def samples(folder: Path) -> Array:
    """Batches of one, to calibrate the model in a peer's folder. PyTorch's output for the first is `EXPECTED`."""
    return np.load(folder.parent / IMAGES)[:, None]


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """Zeros on a cache line's boundary, with the slack at the end that XNNPACK may read."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 128, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Quantisation:
    scale: float = 1
    zero: int = 0


@dataclass(frozen=True)
class Session:
    input: Array  # the buffer that `run` reads
    run: Callable[[], Array]  # its result lasts until the next call
    channels_last: bool = False  # in the input, and in an output that is a map
    input_steps: Quantisation = Quantisation()
    output_steps: Quantisation = Quantisation()

    def encoded(self, values: Array) -> Array:
        """In the input's type."""
        if self.input.dtype == np.float32:
            return values.astype(np.float32)
        limits = np.iinfo(self.input.dtype)
        steps = np.rint(values / self.input_steps.scale) + self.input_steps.zero
        return steps.clip(limits.min, limits.max).astype(self.input.dtype)

    def error(self, folder: Path) -> float:
        """Its Euclidean distance from PyTorch on the first sample, over the length of PyTorch's output."""
        image, expected = samples(folder)[0], np.load(folder.parent / EXPECTED)
        if self.channels_last:
            image, expected = np.moveaxis(image, 1, -1), np.moveaxis(expected, 1, -1)
        self.input[...] = self.encoded(image)
        output = (self.run().astype(np.float32) - self.output_steps.zero) * self.output_steps.scale
        return float(np.linalg.norm(output.reshape(expected.shape) - expected) / np.linalg.norm(expected))
