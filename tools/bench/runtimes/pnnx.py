"""ncnn's converter. It is installed beside PyTorch, which its wheel requires."""

import shutil
import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from runtimes.session import ONNX


def to_float(folder: Path) -> None:
    # Its Python wrapper would spend seconds importing PyTorch.
    program = str(distribution("pnnx").locate_file("pnnx/pnnx"))
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(folder.parent / ONNX, Path(scratch, "float.onnx"))
        subprocess.run([program, "float.onnx", "fp16=0"], cwd=scratch, check=True)
        for name in ("float.ncnn.param", "float.ncnn.bin"):
            shutil.move(Path(scratch, name), folder / name)
