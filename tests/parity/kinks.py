"""Batches on which the gradient does not hang on a rounding error.

The gradient jumps where a ReLU's input crosses zero, or where two values in a pool's window swap places. A large batch
always has a few values within rounding of such a kink, and training amplifies the jump: ten steps after a change of one
float32 rounding in the weights, two float64 runs can differ by 1e-2. Which float32 run then ends nearer is luck, and a
real fault could hide in the noise. So, as a check by finite differences must, these tests keep away from the kinks.
"""

import copy

import torch
from torch import nn

from networks import to_images

# As a share of the tensor's standard deviation. That is some 17 float32 roundings.
MARGIN = 2e-6


class NearKinkError(Exception):
    """Cuts a forward pass short."""


def refuse_near_zero(distances, values):
    if distances.abs().min() < MARGIN * values.std():
        raise NearKinkError


def check_relu_input(_module, _inputs, values):
    refuse_near_zero(values, values)


def check_pool_input(_module, _inputs, values):
    windows = values.unfold(2, 3, 2).unfold(3, 3, 2).flatten(4)
    largest = windows.topk(2).values
    refuse_near_zero(largest[..., 0] - largest[..., 1], values)


def batches_clear_of_kinks(network, size):
    """Yields random (pixels, labels), each clear for the weights that `network` has when it is drawn."""
    while True:
        # A copy, since a forward pass moves the running statistics.
        probe = copy.deepcopy(network).requires_grad_(False)
        probe.stem.register_forward_hook(check_pool_input)
        for module in probe.modules():
            if isinstance(module, nn.BatchNorm2d) or module is probe.block3:
                module.register_forward_hook(check_relu_input)
        pixels = network.random_pixels(size)
        try:
            probe(to_images(pixels, torch.float64))
        except NearKinkError:
            continue
        yield pixels, network.random_labels(size)
