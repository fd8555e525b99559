"""Batches on which the gradient does not hang on a rounding error.

The gradient jumps where a ReLU's input crosses zero, or where two values in a pool's window swap places. A large batch
always has a few values within rounding of such a kink, and training amplifies the jump: ten steps after a change of one
float32 rounding in the weights, two float64 runs can differ by 1e-2. Which float32 run then ends nearer is luck, and a
real fault could hide in the noise. So, as a check by finite differences must, these tests keep away from the kinks.
"""

import copy
import math

import torch
from torch import nn
from torch.nn import functional as F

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


# Where each activation's slope jumps.
KINKS = {nn.ReLU: (0,), nn.ReLU6: (0, 6), nn.Hardswish: (-3, 3), nn.Hardsigmoid: (-3, 3)}
# Rounding errors grow with depth, so deep networks need more room than a random batch ever leaves.
WIDE_MARGIN = 1e-4


def check_any_pool(pool, inputs):
    """Exact ties do no harm: they are a ReLU's zeros, or copies that an earlier pool made of one value."""
    (values,) = inputs
    axes = values.dim() - 2
    sizes, strides = ((each,) * axes if isinstance(each, int) else each for each in (pool.kernel_size, pool.stride))
    windows = F.pad(values, (pool.padding,) * 2 * axes, value=-math.inf)
    for axis, (size, stride) in enumerate(zip(sizes, strides, strict=True), 2):
        windows = windows.unfold(axis, size, stride)
    largest = windows.flatten(values.dim()).topk(2).values
    gaps = largest[..., 0] - largest[..., 1]
    refuse_near_zero(gaps[gaps > 0], values[values.isfinite()])


@torch.no_grad()
def move_biases_off_kinks(network, images):
    """Nudges each bias that leaves an activation's input near a kink. Raises NearKinkError if a pool nearly ties.

    Every activation must directly follow a layer with a bias, and that layer must run once.
    """
    biases = []

    def nudge(activation, inputs):
        values, bias = inputs[0].movedim(1, -1), biases[-1]
        margin = WIDE_MARGIN * values.std()
        while True:
            distances = torch.stack([(values - kink).abs() for kink in KINKS[type(activation)]])
            near = distances.flatten(0, -2).amin(0) < margin
            if not near.any():
                return
            moved = (bias + near * 3 * margin).float()  # both sides must start from the same numbers
            values += moved - bias
            bias.copy_(moved)

    hooks = []
    for module in network.modules():
        if type(module) in KINKS:
            hooks.append(module.register_forward_pre_hook(nudge))
        elif isinstance(module, nn.MaxPool2d | nn.MaxPool3d):
            hooks.append(module.register_forward_pre_hook(check_any_pool))
        elif isinstance(getattr(module, "bias", None), torch.Tensor):
            hooks.append(module.register_forward_hook(lambda layer, *_: biases.append(layer.bias)))
    try:
        network(images)
    finally:
        for hook in hooks:
            hook.remove()
