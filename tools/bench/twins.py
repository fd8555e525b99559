"""PyTorch twins of the networks other than DroNet and PMTD-Net: torchvision's own, or else written from the papers.

Each is made from its number of outputs and the options of Tercel's `model` section. It takes float images as
[batch, channels, height, width], or [batch, channels, frames, height, width], and returns logits. Lazy layers take
their shapes from the first batch.
"""

import math
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import models
from torchvision.models.segmentation import deeplabv3, lraspp
from torchvision.ops import Conv2dNormActivation


def named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class FlattenChannelsLast(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.movedim(1, -1).flatten(1)


class PadSame(nn.Module):
    """TensorFlow's SAME padding for a strided window: an odd pixel goes at the bottom or the right."""

    def __init__(self, size: int, stride: int, value: float = 0) -> None:
        super().__init__()
        self.size, self.stride, self.value = size, stride, value

    def forward(self, x: Tensor) -> Tensor:
        totals = [max((math.ceil(side / self.stride) - 1) * self.stride + self.size - side, 0) for side in x.shape[2:]]
        ends = [end for total in reversed(totals) for end in (total // 2, total - total // 2)]
        return F.pad(x, ends, value=self.value)


def pad_same(network: nn.Module) -> nn.Module:
    """With a stride of 1, SAME is the usual padding."""
    for conv in network.modules():
        if isinstance(conv, nn.Conv2d) and conv.stride[0] > 1:
            conv.padding, pad = (0, 0), PadSame(conv.kernel_size[0], conv.stride[0])
            conv.register_forward_pre_hook(lambda _conv, inputs, pad=pad: pad(*inputs))
    return network


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def fcnn(outputs: int) -> nn.Module:
    return named(
        flatten=FlattenChannelsLast(), hidden1=nn.LazyLinear(100), relu1=relu(), hidden2=nn.Linear(100, 100),
        relu2=relu(), hidden3=nn.Linear(100, 100), relu3=relu(), head=nn.Linear(100, outputs),
    )  # fmt: skip


def cnn_features() -> nn.Module:
    layers: dict[str, nn.Module] = {}
    for index, channels in enumerate((16, 16, 32, 32), 1):
        layers |= {f"conv{index}": nn.LazyConv2d(channels, 3, padding=1), f"relu{index}": relu()}
        if index % 2 == 0:
            layers[f"pool{index}"] = nn.MaxPool2d(2)
    return named(**layers)


def classify(features: nn.Module, outputs: int) -> nn.Module:
    head = nn.Linear(100, outputs)
    return named(features=features, flatten=FlattenChannelsLast(), hidden=nn.LazyLinear(100), relu=relu(), head=head)


def cnn3d(outputs: int) -> nn.Module:
    layers: dict[str, nn.Module] = {}
    for index, channels in enumerate((8, 16, 32, 32), 1):
        pool = nn.MaxPool3d((1, 2, 2) if index == 1 else 2)
        layers |= {f"conv{index}": nn.LazyConv3d(channels, 3, padding=1), f"relu{index}": relu(), f"pool{index}": pool}
    return classify(named(**layers), outputs)


class Recurrent(nn.Module):
    def __init__(self, outputs: int, inputs: int = 1536) -> None:
        super().__init__()
        self.features = cnn_features()
        self.gru = nn.GRU(inputs, 100, batch_first=True)
        self.head = nn.Linear(100, outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        maps = F.avg_pool2d(self.features(sequences.transpose(1, 2).flatten(0, 1)), 5)
        _, last = self.gru(maps.movedim(1, -1).reshape(len(sequences), sequences.shape[2], -1))
        return self.head(last[0])


class Inception(nn.Module):
    def __init__(self, one: int, reduce3: int, three: int, reduce5: int, five: int, pool: int, wide: bool) -> None:
        super().__init__()
        self.conv1, self.pool = nn.LazyConv2d(one, 1), nn.LazyConv2d(pool, 1)
        self.reduce3, self.conv3 = nn.LazyConv2d(reduce3, 1), nn.LazyConv2d(three, 3, padding=1)
        if wide:
            self.reduce5, self.conv5 = nn.LazyConv2d(reduce5, 1), nn.LazyConv2d(five, 5, padding=2)
        self.wide, self.relu, self.max = wide, relu(), nn.MaxPool2d(3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = [self.relu(self.conv1(x)), self.relu(self.conv3(self.relu(self.reduce3(x))))]
        if self.wide:
            branches.append(self.relu(self.conv5(self.relu(self.reduce5(x)))))
        return torch.cat([*branches, self.relu(self.pool(self.max(x)))], dim=1)


def mavnet(outputs: int, branches_5x5: bool = False) -> nn.Module:
    def pool() -> nn.Module:
        return nn.Sequential(PadSame(3, 2, -math.inf), nn.MaxPool2d(3, 2))

    # PyTorch divides alpha by the window's size, and TensorFlow does not.
    norm = partial(nn.LocalResponseNorm, 11, alpha=11e-4)
    mix = partial(Inception, wide=branches_5x5)
    stem = named(
        pad=PadSame(7, 2), conv1=nn.LazyConv2d(64, 7, 2), relu1=relu(), pool1=pool(), norm1=norm(),
        reduce2=nn.Conv2d(64, 64, 1), relu2=relu(),
        conv2=nn.Conv2d(64, 192, 3, padding=1), relu3=relu(), norm2=norm(), pool2=pool(),
    )  # fmt: skip
    return named(
        stem=stem,
        inception3a=mix(64, 96, 128, 16, 32, 32),
        inception3b=mix(128, 128, 192, 32, 96, 64),
        pool3=pool(),
        inception4a=mix(192, 96, 208, 16, 48, 64),
        inception4b=mix(160, 112, 224, 24, 64, 64),
        inception4c=mix(128, 128, 256, 24, 64, 64),
        inception4d=mix(112, 144, 288, 32, 64, 64),
        inception4e=mix(256, 160, 320, 32, 128, 128),
        pool4=pool(),
        inception5a=mix(256, 160, 320, 32, 128, 128),
        inception5b=mix(384, 192, 384, 48, 128, 128),
        average=nn.AvgPool2d(7, 1, 3, count_include_pad=False),
        dropout=nn.Dropout(0.6),
        flatten=FlattenChannelsLast(),
        head=nn.LazyLinear(outputs),
    )


def tiny_dronet(outputs: int) -> nn.Module:
    conv = partial(Conv2dNormActivation, activation_layer=nn.ReLU6)

    def block(inputs: int, channels: int) -> nn.Module:
        return named(
            depthwise1=conv(inputs, inputs, 3, 2, groups=inputs),
            pointwise1=conv(inputs, channels, 1),
            depthwise2=conv(channels, channels, 3, groups=channels),
            pointwise2=conv(channels, channels, 1),
        )

    return named(
        stem=conv(1, 4, 5, 2), pool=nn.MaxPool2d(2), block1=block(4, 4), block2=block(4, 8), block3=block(8, 16),
        dropout=nn.Dropout(0.5), flatten=FlattenChannelsLast(), head=nn.LazyLinear(outputs, bias=False),
    )  # fmt: skip


def alexnet_features() -> nn.Module:
    """The original widths, which torchvision's AlexNet does not have."""
    return nn.Sequential(
        nn.Conv2d(3, 96, 11, 4), relu(), nn.MaxPool2d(3, 2),
        nn.Conv2d(96, 256, 5, padding=2), relu(), nn.MaxPool2d(3, 2),
        nn.Conv2d(256, 384, 3, padding=1), relu(),
        nn.Conv2d(384, 384, 3, padding=1), relu(),
        nn.Conv2d(384, 256, 3, padding=1), relu(), nn.MaxPool2d(3, 2),
    )  # fmt: skip


def alexnet_classifier(units: int) -> nn.Module:
    first = nn.Sequential(FlattenChannelsLast(), nn.Dropout())
    return nn.Sequential(first, nn.LazyLinear(units), relu(), nn.Dropout(), nn.Linear(units, units), relu())


class AlexNet(nn.Module):
    def __init__(self, outputs: int, units: int = 4096) -> None:
        super().__init__()
        self.features, self.classifier, self.head = alexnet_features(), alexnet_classifier(units), nn.Linear(units, 2)

    def forward(self, images: Tensor) -> Tensor:
        left, right = images.chunk(2, dim=3)
        views = torch.cat([left, F.avg_pool2d(images, (1, 2)), right])
        return torch.cat(self.head(self.classifier(self.features(views))).diff().chunk(3), dim=1)


class AlexNet3fcs(nn.Module):
    def __init__(self, outputs: int, units: int = 4096) -> None:
        super().__init__()
        self.features = alexnet_features()
        self.classifier = nn.ModuleDict({part: alexnet_classifier(units) for part in ("left", "centre", "right")})
        self.head = nn.ModuleDict({part: nn.Linear(units, 2) for part in self.classifier})

    def forward(self, images: Tensor) -> Tensor:
        thirds = zip(self.classifier, self.features(images).chunk(3, dim=3), strict=True)
        return torch.cat([self.head[part](self.classifier[part](third)).diff() for part, third in thirds], dim=1)


def mobilenet(
    build: Callable[..., nn.Module],
    outputs: int,
    width: float = 1,
    same_padding: bool = False,
    batch_norm_epsilon: float | None = None,
) -> nn.Module:
    options: dict[str, Any] = {"num_classes": outputs, "width_mult": width}
    if batch_norm_epsilon:
        options["norm_layer"] = partial(nn.BatchNorm2d, eps=batch_norm_epsilon, momentum=0.01)
    return pad_same(build(**options)) if same_padding else build(**options)


def pose(outputs: int) -> nn.Module:
    neck = nn.Sequential(nn.Conv2d(320, 320, 3, padding=1), relu(), *Conv2dNormActivation(320, 320))
    return named(backbone=models.mobilenet_v2().features[:18], neck=neck, head=nn.Conv2d(320, outputs, 1))


def lraspp_on(backbone: Callable[..., nn.Module], outputs: int) -> nn.Module:
    return lraspp._lraspp_mobilenetv3(backbone(dilated=True), outputs)


def deeplab_v3_large(outputs: int, auxiliary: bool = False) -> nn.Module:
    return deeplabv3.deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=outputs, aux_loss=auxiliary)


class DeepLabV2(nn.Module):
    def __init__(self, outputs: int, width: float = 1, output_stride: int = 8) -> None:
        super().__init__()
        norm = partial(nn.BatchNorm2d, eps=1e-3)
        self.backbone = models.mobilenet_v2(width_mult=width, round_nearest=1, norm_layer=norm).features[:18]
        dilations = {8: [1] + [2] * 7 + [4] * 3, 16: [1] * 8 + [2] * 3}[output_stride]
        for row, dilation in enumerate(dilations, 7):
            depthwise = self.backbone[row].conv[1][0]
            depthwise.dilation = depthwise.padding = (dilation, dilation)
            if row == 14 or output_stride == 8:
                depthwise.stride = (1, 1)
        pad_same(self.backbone)
        self.classifier = nn.Sequential(deeplabv3.ASPP(self.backbone[17].out_channels, []))
        self.classifier[0].project[3].p = 0.1
        self.head = nn.Conv2d(256, outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        logits = self.head(self.classifier(self.backbone(images)))
        return F.interpolate(logits, images.shape[2:], mode="bilinear", align_corners=True)


# By `model.type`.
TWINS: dict[str, Callable[..., nn.Module]] = {
    "alexnet": AlexNet,
    "alexnet-3fcs": AlexNet3fcs,
    "tiny-dronet": tiny_dronet,
    "mavnet": mavnet,
    "fcnn": fcnn,
    "cnn": lambda outputs: classify(cnn_features(), outputs),
    "gru": Recurrent,
    "cnn3d": cnn3d,
    "pose": pose,
    "mobilenet-v2": partial(mobilenet, models.mobilenet_v2),
    "mobilenet-v3-large": partial(mobilenet, models.mobilenet_v3_large),
    "mobilenet-v3-small": partial(mobilenet, models.mobilenet_v3_small),
    "lraspp-large": partial(lraspp_on, models.mobilenet_v3_large),
    "lraspp-small": partial(lraspp_on, models.mobilenet_v3_small),
    "deeplab-v3-large": deeplab_v3_large,
    "deeplab-v2": DeepLabV2,
}
