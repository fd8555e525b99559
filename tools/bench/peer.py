"""PyTorch's training in one mode. It greets with its version; then each request is a number of steps to time, and is
answered with their median in milliseconds and the peak of its memory in MB. It gets float images, so it is spared the
scaling that Tercel does.
"""

import argparse
import resource
import statistics
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import torch
from torch.nn import functional as F

from networks import NETWORKS, to_images
from turns import Channel, milliseconds
from workloads import WORKLOADS

Problem = tuple[torch.nn.Module, torch.Tensor, Callable[[Any], torch.Tensor]]


def problem(name: str, batch: int, scale: float = 1) -> Problem:
    """A network, a batch of images, and the loss of its outputs."""
    workload = WORKLOADS[name].scaled(scale)
    if name in NETWORKS:
        resnet = NETWORKS[name](size=(workload.image[-2], workload.image[-1]))
        return resnet, to_images(resnet.random_pixels(batch)), partial(resnet.loss, labels=resnet.random_labels(batch))

    # torchvision takes seconds to import.
    from imported import IMPORTED
    from twins import TWINS

    network, images = (TWINS | IMPORTED)[name](workload.outputs), torch.rand(batch, *workload.image)

    def logits(outputs: Any) -> torch.Tensor:
        return outputs["out"] if isinstance(outputs, dict) else outputs

    # This pass also gives the lazy layers their shapes.
    with torch.no_grad():
        example = logits(network(images[:2]))
    if workload.frozen:
        network.get_submodule(workload.frozen).requires_grad_(False)
    if workload.classifies:
        classes = torch.randint(workload.outputs, (batch, *example.shape[2:]))
        return network, images, lambda outputs: F.cross_entropy(logits(outputs), classes)
    flags = torch.rand(batch, *example.shape[1:]).round()
    return network, images, partial(F.binary_cross_entropy_with_logits, target=flags)


def training_step(name: str, batch: int, channels_last: bool, compiled: bool, scale: float = 1) -> Callable[[], object]:
    network, images, loss_of = problem(name, batch, scale)
    last = {4: torch.channels_last, 5: torch.channels_last_3d} if channels_last else {}

    # A copy, since `contiguous` leaves the strides of a one-channel image alone, and PyTorch picks its layout by them.
    def laid_out(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.clone(memory_format=last.get(tensor.dim(), torch.contiguous_format))

    images = laid_out(images)
    for parameter in network.parameters():
        parameter.data = laid_out(parameter.data)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def loss() -> torch.Tensor:
        return loss_of(network(images))

    forward = torch.compile(loss) if compiled else loss

    def step() -> None:
        optimiser.zero_grad()
        forward().backward()
        optimiser.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=WORKLOADS)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()

    channel = Channel()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    # A network that has learnt its one batch has gradients so small that they would turn denormal, and slow.
    torch.set_flush_denormal(True)
    step = training_step(options.network, options.batch, options.channels_last, options.compile, options.scale)

    def answer(runs: int) -> tuple[float, float]:
        median = statistics.median(milliseconds(step, runs))
        return median, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6

    channel.serve(version("torch"), answer)


if __name__ == "__main__":
    main()
