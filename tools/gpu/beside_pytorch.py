"""Times a training step of each network in Tercel and in PyTorch's fastest modes, in turns, on one GPU.

Both use TF32, Adam and the same batch, which is on the GPU already. PyTorch is channels-last with cudnn.benchmark and
fused Adam. It is given float images and never reads its loss, whereas Tercel converts bytes and reads every loss.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import torch

from command import tercel
from networks import NETWORKS, to_images

Step = Callable[[], object]

EAGER = "eager"
COMPILED = "torch.compile with CUDA graphs"
CAPTURED = "torch.compile, and the whole step captured"
ROUNDS = 3
RUNS = 300


def pytorch_step(name: str, mode: str) -> Step:
    network = NETWORKS[name]()
    network.to("cuda", memory_format=torch.channels_last)
    batch = network.training_batch
    images = to_images(network.random_pixels(batch).cuda()).clone(memory_format=torch.channels_last)
    labels = network.random_labels(batch).cuda()
    optimiser = torch.optim.Adam(network.parameters(), fused=True, capturable=mode == CAPTURED)
    # Or CUDA graphs would copy them before each step.
    for tensor in (images, labels):
        torch._dynamo.mark_static_address(tensor)

    def loss() -> torch.Tensor:
        return network.loss(network(images), labels)

    compiler_mode = "reduce-overhead" if mode == COMPILED else "default"
    forward = loss if mode == EAGER else torch.compile(loss, mode=compiler_mode, dynamic=False)

    def step() -> None:
        optimiser.zero_grad()
        forward().backward()
        optimiser.step()

    return captured(step) if mode == CAPTURED else step


def captured(step: Step) -> Step:
    """Forward, backward and update as one CUDA graph, which leaves Python nothing to do."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()

    # The graph holds only the addresses of the step's tensors, so the step must be kept.
    def replay(_kept: Step = step) -> None:
        graph.replay()

    return replay


def milliseconds(step: Step) -> float:
    for _ in range(20):
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(RUNS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / RUNS


def time_network(program: Path, name: str) -> dict[str, float]:
    """Milliseconds a step by mode, with Tercel's last."""
    steps = {mode: pytorch_step(name, mode) for mode in (EAGER, COMPILED, CAPTURED)}
    rounds: dict[str, list[float]] = {mode: [] for mode in (*steps, "Tercel")}
    for _ in range(ROUNDS):
        for mode, step in steps.items():
            rounds[mode].append(milliseconds(step))
        report = tercel(program, "bench", name, "--train", "--device", "cuda", "--runs", str(RUNS))
        if (report["batch"], report["precision"]) != (NETWORKS[name].training_batch, "tf32"):
            raise SystemExit(f"Tercel ran another case than PyTorch: {report}")
        rounds["Tercel"].append(report["median_ms"])
    batch = NETWORKS[name].training_batch
    for mode, times in rounds.items():
        ms = median(times)
        print(
            f"| {name}, {batch} | {mode} | {ms:.3f} ({min(times):.3f} to {max(times):.3f}) | {batch * 1000 / ms:.0f} |"
        )
    return {mode: median(times) for mode, times in rounds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = True
    torch.backends.cuda.matmul.allow_tf32 = True

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    print("| Network, batch | Mode | ms a step | samples/s |\n|---|---|--:|--:|")
    results = {name: time_network(program, name) for name in NETWORKS}
    gains = {
        mode: geometric_mean(r[mode] / r["Tercel"] for r in results.values()) for mode in (EAGER, COMPILED, CAPTURED)
    }
    for mode, gain in gains.items():
        print(f"Tercel's speed over {mode}, as a geometric mean: {gain:.2f}x")
    if gains[EAGER] < 2 or results["pmtd"]["Tercel"] > results["pmtd"][COMPILED]:
        raise SystemExit("Tercel should be twice as fast as eager PyTorch, and on PMTD-Net as fast as compiled")


if __name__ == "__main__":
    main()
