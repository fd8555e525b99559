"""Networks that Tercel is given as ONNX files. `imported.py NAME SCALE FILE` writes one."""

import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.fx.experimental.optimization import fuse
from torchvision import models

from workloads import WORKLOADS


def folded(build: Callable[..., nn.Module], outputs: int) -> nn.Module:
    """With its batch normalisation folded, as exporters leave it, so that both sides train the same layers."""
    network = build(num_classes=outputs)
    # With the statistics that it starts with, the image would fade to nothing on its way through.
    torch.optim.swa_utils.update_bn([torch.rand(4, 3, 96, 96)], network)
    return fuse(network.eval())


IMPORTED: dict[str, Callable[[int], nn.Module]] = {
    "imported-mobilenet-v2": partial(folded, partial(models.mobilenet_v2, dropout=0)),
    "imported-resnet18": partial(folded, models.resnet18),
}

if __name__ == "__main__":
    name, scale, file = sys.argv[1:]
    torch.manual_seed(0)
    workload = WORKLOADS[name].scaled(float(scale))
    torch.onnx.export(IMPORTED[name](workload.outputs), (torch.rand(1, *workload.image),), file, verbose=False)
