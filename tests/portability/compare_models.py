#!/usr/bin/env python3
"""Runs each model in a folder with build/tercel and with another command, and compares the results.

Usage: compare_models.py FOLDER COMMAND...
"""

import array
import json
import math
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

NATIVE = ["build/tercel"]
# Of the largest output. Processors differ in the order of their sums, and in whether they fuse a multiply-add.
TOLERANCE = 1e-4
# A pixel that the Radon step or an arg-max rounds the other way moves a row by more than that.
PICTURE_TOLERANCE = 2e-3


def run(command, *arguments):
    return json.loads(subprocess.check_output([*command, *arguments, "--json", "--threads", "2"]))


def write_random_input(model, path):
    settings = run(NATIVE, "inspect", model)["input"]
    width, height = settings["size"]
    frames = settings.get("frames", 1)
    shape = [1, *([frames] if frames > 1 else []), height, width, 1 if settings.get("color") == "grey" else 3]
    size = math.prod(shape)
    header = json.dumps({"image": {"dtype": "U8", "shape": shape, "data_offsets": [0, size]}}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + random.Random(0).randbytes(size))


def tensor_outputs(command, model, tensors):
    out = tensors.with_stem("out")
    run(command, "predict", model, tensors, "--out", out, "--force")
    data = out.read_bytes()
    return array.array("f", data[8 + struct.unpack_from("<Q", data)[0] :])


def picture_outputs(command, model):
    row = run(command, "predict", model, "docs/corridor.jpg")["predictions"][0]
    return [value for value in row.values() if isinstance(value, int | float)]


def difference(expected, actual):
    if not all(map(math.isfinite, actual)):
        return math.inf
    return max(abs(a - b) for a, b in zip(expected, actual, strict=True)) / max(map(abs, expected))


def main(folder, *command):
    for model in sorted(Path(folder).glob("*.tercel")):
        with tempfile.TemporaryDirectory() as scratch:
            tensors = Path(scratch, "in.safetensors")
            write_random_input(model, tensors)
            of_tensors = difference(*(tensor_outputs(each, model, tensors) for each in (NATIVE, command)))
        of_picture = difference(*(picture_outputs(each, model) for each in (NATIVE, command)))
        print(f"{model.stem}: differs by {of_tensors:.1e} on random bytes, and {of_picture:.1e} on a picture")
        if of_tensors > TOLERANCE or of_picture > PICTURE_TOLERANCE:
            sys.exit(f"{model.stem}: the results differ")


if __name__ == "__main__":
    main(*sys.argv[1:])
