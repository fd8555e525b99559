"""Runs Tercel's programs, from build/ or from the folder that TERCEL_BUILD names."""

import json
import os
import subprocess
from pathlib import Path

import torch
import xxhash
from safetensors import safe_open
from safetensors.torch import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TERCEL_BUILD", ROOT / "build"))
DATA = Path(os.environ.get("TERCEL_DATA", ROOT / "../shared/data"))


def run(program, *arguments):
    return subprocess.run([BUILD / program, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def tercel(*arguments):
    return json.loads(run("tercel", *arguments, "--json"))


def predict(model, tensors, folder):
    save_file({name: value.contiguous() for name, value in tensors.items()}, folder / "inputs.safetensors")
    tercel("predict", model, folder / "inputs.safetensors", "--out", folder / "outputs.safetensors", "--force")
    return load_file(folder / "outputs.safetensors")


def change_weights(model, change):
    """Replaces each tensor of a .tercel file by change(name, tensor), with the checksum of docs/model-file.md."""
    with safe_open(model, "pt") as file:
        metadata = {key: value for key, value in file.metadata().items() if key != "checksum"}
    tensors = {name: change(name, value) for name, value in sorted(load_file(model).items())}
    pieces = [text.encode() for entry in sorted(metadata.items()) for text in entry]
    for name, value in tensors.items():
        pieces += [name.encode(), f"F32{list(value.shape)}".encode(), value.numpy().tobytes()]
    checksum = 0
    for piece in pieces:
        checksum = xxhash.xxh64_intdigest(piece, checksum)
    model.unlink()
    save_file(tensors, model, metadata | {"checksum": f"{checksum:016x}"})


def expect_close(found, wanted):
    """To 1e-4 by relative Euclidean distance."""
    assert found.shape == wanted.shape
    error = (found.double() - wanted.double()).norm() / wanted.double().norm()
    print(f"error {error:.1e}")
    assert error < 1e-4


def train(name, variables, batches, settings, folder, first_step=0, steps_per_epoch=1):
    """Trains configs/NAME.json, changed by `settings`, on (pixels, labels) pairs. Gives the losses and the model."""
    start, end = folder / "start.safetensors", folder / "end.tercel"
    images, labels = (torch.stack(column) for column in zip(*batches, strict=True))
    metadata = {"first_step": str(first_step), "steps_per_epoch": str(steps_per_epoch)}
    save_file(variables | {"images": images, "labels": labels}, start, metadata)
    settings = settings | {"model.dropout": 0, "train.batch": images.shape[1]}
    assignments = [f"{key}={json.dumps(value)}" for key, value in settings.items()]
    losses = run("parity_steps", ROOT / "configs" / f"{name}.json", start, end, *assignments)
    return torch.tensor([float(loss) for loss in losses.split()], dtype=torch.float64), end


def one_pass(config, mode, tensors, folder):
    """The outputs, gradients and running statistics that gradients.cpp describes."""
    start, end = folder / "start.safetensors", folder / "end.safetensors"
    tensors = {name: value.float().contiguous() for name, value in tensors.items()}
    save_file(tensors, start, {"config": json.dumps(config), "mode": mode})
    run("parity_gradients", start, end)
    return load_file(end)
