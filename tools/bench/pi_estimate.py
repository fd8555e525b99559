"""Estimates the time of a frame on four Cortex-A53 cores at 1 GHz, from llvm-mca's model of the kernels' inner loops.

It needs llvm-mca-22, and the cross compiler that tests/portability/run.sh installs.
"""

import json
import math
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contestants import ROOT, BenchError, output_of
from results import table

# Assumed: what it takes to scale, activate, round and store a result, counted from the instructions.
CYCLES_A_RESULT = 4
# Published, for ncnn's MobileNets on a Pi Zero 2 W, where float waits on memory.
GAIN_OF_FOUR_CORES = {"float": 1.9, "int8": 3.2}
NETWORKS = [
    ("deeplab-v2", 513, []),
    ("deeplab-v2", 513, ["model.width=0.5"]),
    *((name, size, []) for name in ("lraspp-large", "lraspp-small") for size in (513, 284)),
    ("deeplab-v3-large", 513, []),
]


@dataclass(frozen=True)
class Loop:
    header: str
    function: str
    instruction: str  # by which it is found
    multiply_adds: int  # for each of those


def int8_loop(tile: str, instruction: str, multiply_adds: int) -> Loop:
    function = f"run_tiles<{tile}, PlainEnding<Activation::none>, {tile}::most_pixels>"
    return Loop("core/cpu/int8/kernels/products.h", function, instruction, multiply_adds)


FLOAT = Loop("core/cpu/kernels/multiply.h", "multiply_tiles<tile_pixels, panel_vectors>", "fmla", 4)
DENSE, DEPTHWISE = int8_loop("DenseTile<4>", "sadalp", 32), int8_loop("DepthwiseTile", "smlal", 8)


def multiply_adds_a_cycle(loop: Loop) -> float:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    compiler = cache / "tercel/aarch64/bin/aarch64-conda-linux-gnu-g++"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "loop.cpp")
        file.write_text(f'#include "{loop.header}"\nnamespace tercel::cpu::neon {{ auto kept = &{loop.function}; }}\n')
        flags = ["-std=c++23", "-O3", "-mtune=cortex-a53", "-DTERCEL_ISA=neon", f"-I{ROOT}", "-S", "-o-"]
        assembly = output_of([str(compiler), *flags, str(file)])
        # An innermost loop runs from a label to a jump back to it, with no label between.
        loops = [
            found[0] for found in re.finditer(r"^(\.L\d+):\n(?:\t.*\n)*?\t\w+\t(?:.* )?\1\n", assembly, re.MULTILINE)
        ]
        body = max(loops, key=lambda text: text.count(loop.instruction))
        file.write_text(body)
        report = json.loads(output_of(["llvm-mca-22", "-mtriple=aarch64", "-mcpu=cortex-a53", "--json", str(file)]))
    summary = report["CodeRegions"][0]["SummaryView"]
    return float(loop.multiply_adds * body.count(loop.instruction) * summary["Iterations"] / summary["TotalCycles"])


def milliseconds(name: str, settings: list[str], rates: dict[str, tuple[float, float]]) -> list[str]:
    command = [str(ROOT / "build/tercel"), "inspect", name, "--json", *(f"--set={item}" for item in settings)]
    layers = [layer for layer in json.loads(output_of(command))["layers"] if layer["macs"]]
    results = sum(math.prod(layer["shape"]) for layer in layers)
    # A result of 9 or 25 products is a depthwise layer's.
    depthwise = sum(layer["macs"] for layer in layers if layer["macs"] / math.prod(layer["shape"]) in (9, 25))
    dense = sum(layer["macs"] for layer in layers) - depthwise
    cycles = {key: dense / rate[0] + depthwise / rate[1] + CYCLES_A_RESULT * results for key, rate in rates.items()}
    return [f"{cycles[key] / gain / 1e6:.0f}" for key, gain in GAIN_OF_FOUR_CORES.items()]


def main() -> None:
    floats, dense, depthwise = map(multiply_adds_a_cycle, (FLOAT, DENSE, DEPTHWISE))
    print(f"Multiply-adds a cycle: {floats:.2f} in float, {dense:.2f} in int8, and {depthwise:.2f} in its depthwise.")
    rates = {"float": (floats, floats), "int8": (dense, depthwise)}
    rows = [
        [" ".join([name, *settings]), str(size), *milliseconds(name, [*settings, f"input.size=[{size},{size}]"], rates)]
        for name, size, settings in NETWORKS
    ]
    print(table(["Estimated ms", "Side", *GAIN_OF_FOUR_CORES], rows))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
