"""The twins as the inference peers are given them. Some have a second form, which does the same with less work."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from imported import IMPORTED
from networks import NETWORKS
from twins import TWINS, PadSame
from workloads import BANDED_NORM, EARLY_CLASSIFIER, WORKLOADS

SAMPLES = 3


class Logits(nn.Module):
    """torchvision's segmentation networks give a dictionary."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)["out"]


class EarlyClassifier(nn.Module):
    """LR-ASPP's head with the classifier before the upsampling. Both are linear, so their order is free."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, maps: dict[str, Tensor]) -> Tensor:
        head, low, high = self.head, maps["low"], maps["high"]
        scores = head.high_classifier(head.cbr(high) * head.scale(high))
        return head.low_classifier(low) + F.interpolate(scores, low.shape[-2:], mode="bilinear")


class NativeNorm(nn.Module):
    """Exports as ONNX's LRN. PyTorch's own becomes a slow chain around a three-dimensional pool."""

    def __init__(self, norm: nn.LocalResponseNorm) -> None:
        super().__init__()
        self.norm = norm

    def forward(self, x: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return self.norm(x)
        attributes = {"size": self.norm.size, "alpha": self.norm.alpha, "beta": self.norm.beta, "bias": self.norm.k}
        return torch.onnx.ops.symbolic("LRN", (x,), attributes, dtype=x.dtype, shape=x.shape)


class BandedNorm(nn.Module):
    """A response normalisation as a pointwise convolution and square roots, which every peer has vectorised."""

    def __init__(self, norm: nn.LocalResponseNorm, channels: int) -> None:
        super().__init__()
        assert norm.beta == 0.75
        band = torch.ones(channels, channels).triu(-(norm.size // 2)).tril(norm.size // 2)
        self.sum = nn.Conv2d(channels, channels, 1).requires_grad_(False)
        self.sum.weight.copy_(band[..., None, None] * norm.alpha / norm.size)
        self.sum.bias.fill_(norm.k)

    def forward(self, x: Tensor) -> Tensor:
        root = self.sum(x * x).sqrt()
        return x / (root * root.sqrt())


def adapt_mavnet(network: nn.Module, form: str) -> None:
    # Padding with -inf would be a pass of its own, and would spoil calibration. This only shifts some windows.
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Sequential) and list(map(type, layer)) == [PadSame, nn.MaxPool2d]:
            network.set_submodule(name, nn.MaxPool2d(3, 2, 1))
    stem = network.stem
    for name, conv in (("norm1", stem.conv1), ("norm2", stem.conv2)):
        norm = stem.get_submodule(name)
        stem.set_submodule(name, BandedNorm(norm, conv.out_channels) if form == BANDED_NORM else NativeNorm(norm))


def enliven(network: nn.Module, images: Tensor) -> None:
    """As PyTorch starts a network, the image fades on its way through, and a wrong conversion could look right."""
    network(images[:2])  # gives the lazy layers their shapes
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight)
    torch.optim.swa_utils.update_bn([images], network)


def deployed(name: str, scale: float, form: str) -> tuple[nn.Module, Tensor]:
    """A network with random weights, and random images for it."""
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    workload = WORKLOADS[name].scaled(scale)
    # They differ in brightness, or a batch norm after a global pool would have no variance to divide by.
    images = torch.stack([torch.rand(workload.image) / (1 + index) for index in range(SAMPLES)])
    if name in NETWORKS:
        network = NETWORKS[name](size=(workload.image[-2], workload.image[-1]))
    else:
        network = (TWINS | IMPORTED)[name](workload.outputs)
    if not workload.imported:
        enliven(network, images)
    if name == "mavnet":
        adapt_mavnet(network, form)
    if form == EARLY_CLASSIFIER:
        network.classifier = EarlyClassifier(network.classifier)
    if isinstance(network.eval()(images[:1]), dict):
        network = Logits(network)
    return network.eval().requires_grad_(False), images
