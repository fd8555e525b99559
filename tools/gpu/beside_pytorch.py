"""Times a training step of the shipped networks in Tercel and in PyTorch, one after the other on one GPU.

Both use TF32, Adam and the config's own batch, which is on the GPU already. PyTorch is channels-last with
cudnn.benchmark and fused Adam. It is given float images and never reads its loss, whereas Tercel converts bytes and
reads every loss. With --compile it copies its batch into its CUDA graph at each step, as it would a new one.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import torch

from command import tercel
from peer import training_step
from workloads import WORKLOADS

NETWORKS = [name for name, work in WORKLOADS.items() if not work.imported]
COMPILED_NETWORKS = ("pmtd", "lraspp-large")


def bench_tercel(program: Path, name: str, device: str) -> dict[str, Any]:
    settings = WORKLOADS[name].settings(batch=0)
    del settings["train.batch"]
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    return tercel(program, "bench", name, "--train", "--device", device, *words)


def bench_pytorch(name: str, batch: int, device: str, compiled: bool) -> float:
    """Milliseconds a step: the median of three rounds of about half a second."""
    with torch.device(device):
        step = training_step(name, batch, channels_last=True, compiled=compiled)

    def seconds(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            step()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / runs

    seconds(5)  # which compiles, times cuDNN's algorithms and captures graphs
    runs = 1 + int(0.5 / seconds(2))
    return 1000 * median(seconds(runs) for _ in range(3))


def time_network(program: Path, name: str, device: str, compiled: bool) -> float:
    """Prints a row of the table, and returns Tercel's speed over PyTorch's."""
    torch.cuda.empty_cache()  # or Tercel would lack the memory that the last network held
    report = bench_tercel(program, name, device)
    batch, ours = report["batch"], float(report["median_ms"])
    theirs = bench_pytorch(name, batch, device, compiled)
    print(f"| {name} | {batch} | {batch * 1000 / theirs:.0f} | {batch * 1000 / ours:.0f} | {theirs / ours:.2f}x |")
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--compile", action="store_true", help="time torch.compile with CUDA graphs, not eager PyTorch")
    parser.add_argument("--network", nargs="+", choices=NETWORKS, help="only these")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses this script")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = True
    torch.backends.cuda.matmul.allow_tf32 = True
    if options.compile:
        from torch._inductor import config as inductor

        # All that mode="reduce-overhead" does. Each network has shapes of its own, which must not be taken as varying.
        inductor.triton.cudagraphs = True
        torch._dynamo.config.automatic_dynamic_shapes = False

    if options.device == "cuda":
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    rival = "torch.compile with CUDA graphs" if options.compile else "eager PyTorch"
    print(f"| Samples/s | Batch | {rival} | Tercel | Ratio |\n|---|--:|--:|--:|--:|")
    names = options.network or (COMPILED_NETWORKS if options.compile else NETWORKS)
    gains = [time_network(options.program, name, options.device, options.compile) for name in names]
    print(f"Tercel's speed over {rival}, as a geometric mean: {geometric_mean(gains):.2f}x")
    if options.compile and min(gains) < 1:
        raise SystemExit(f"Tercel should be as fast as {rival} on each network")
    if not options.compile and geometric_mean(gains) < 2:
        raise SystemExit(f"Tercel should be twice as fast as {rival}")


if __name__ == "__main__":
    main()
