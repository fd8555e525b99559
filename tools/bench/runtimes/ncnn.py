"""ncnn, on a model from pnnx."""

from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from runtimes.session import Array, Session, aligned, samples

SETTINGS = {"float": ["default"], "int8": ["default"]}


def read(folder: Path, precision: str, threads: int) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    if precision == "float":
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
    stem = folder / f"{precision}.ncnn"
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise RuntimeError("ncnn lacks a layer that pnnx wrote")
    return net


def load(folder: Path, precision: str, setting: str, threads: int) -> Session:
    net, image = read(folder, precision, threads), aligned(samples(folder)[0].shape)
    view, output = ncnn.Mat(image[0]), ncnn.Mat()
    # With its default pools it would copy the output.
    blobs, workspace = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
    for pool in (blobs, workspace):
        pool.set_size_compare_ratio(0)

    def run() -> Array:
        with net.create_extractor() as extractor:
            extractor.set_blob_allocator(blobs)
            extractor.set_workspace_allocator(workspace)
            extractor.input("in0", view)
            status = extractor.extract("out0", output)
        if status:
            raise RuntimeError(f"ncnn failed with status {status}")
        return np.asarray(output)[None]

    return Session(image, run)
