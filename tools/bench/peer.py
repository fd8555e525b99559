"""One peer in one mode. It prints its version when ready; then each line read is a number of runs to time, and is
answered with their median in milliseconds. The peers get float images, so they are spared the scaling that Tercel does.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version

import torch

from networks import NETWORKS, ResNet8, to_images
from onnx_session import INPUT, OUTPUT, onnx_session

WARM_UP_RUNS = 3


def training_step(network: ResNet8, batch: int, channels_last: bool, compiled: bool) -> Callable[[], object]:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    network.to(memory_format=layout)
    # A copy, since `contiguous` leaves the strides of a one-channel image alone, and PyTorch picks its layout by them.
    images = to_images(network.random_pixels(batch)).clone(memory_format=layout)
    labels = network.random_labels(batch)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def loss() -> torch.Tensor:
        return network.loss(network(images), labels)

    forward = torch.compile(loss) if compiled else loss

    def step() -> None:
        optimiser.zero_grad()
        forward().backward()
        optimiser.step()

    return step


def inference(network: ResNet8, batch: int, threads: int) -> Callable[[], object]:
    images = to_images(network.random_pixels(batch)).clone(memory_format=torch.contiguous_format)
    session = onnx_session(network.eval(), images, threads)
    # Bound buffers keep Python's conversions out of the time.
    binding = session.io_binding()
    binding.bind_cpu_input(INPUT, images.numpy())
    binding.bind_output(OUTPUT)
    return lambda: session.run_with_iobinding(binding)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("package", choices=["torch", "onnxruntime"], help="torch trains, and onnxruntime infers")
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()

    # Whatever the libraries print must not pass for an answer.
    answers, sys.stdout = sys.stdout, sys.stderr
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    # A network that has learnt its one batch has gradients so small that they would turn denormal, and slow.
    torch.set_flush_denormal(True)
    network = NETWORKS[options.network]()
    if options.package == "torch":
        work = training_step(network, options.batch, options.channels_last, options.compile)
    else:
        work = inference(network, options.batch, options.threads)
    for _ in range(WARM_UP_RUNS):
        work()

    print(version(options.package), file=answers, flush=True)
    for runs in sys.stdin:
        print(statistics.median(milliseconds(work) for _ in range(int(runs))), file=answers, flush=True)


if __name__ == "__main__":
    main()
