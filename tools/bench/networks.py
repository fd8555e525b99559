"""PyTorch twins of the shipped networks, written from the papers and sharing no code with Tercel.

They take float images as [batch, channels, height, width] and return logits. Their variables have Tercel's names.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MAP_CHANNELS = 128
Size = tuple[int, int]  # height, width


class Block(nn.Module):
    """A pre-activated residual block that halves the map. The shortcut reads the input before its normalisation."""

    def __init__(self, inputs: int, outputs: int, epsilon: float, momentum: float) -> None:
        super().__init__()
        self.bn1 = nn.BatchNorm2d(inputs, epsilon, momentum)
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
        self.bn2 = nn.BatchNorm2d(outputs, epsilon, momentum)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        inner = self.conv1(self.bn1(x).relu_())
        residual: Tensor = self.conv2(self.bn2(inner).relu_())
        return residual.add_(self.shortcut(x))


class Dense(nn.Linear):
    """A dense layer over a map, with its weights in height, width, channel order. It never copies the map."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_contiguous():
            return F.linear(x.permute(0, 2, 3, 1).flatten(1), self.weight, self.bias)
        weight = self.weight.view(self.out_features, -1, x.shape[1]).transpose(1, 2).flatten(1)
        return F.linear(x.flatten(1), weight, self.bias)


class ResNet8(nn.Module):
    """The trunk that both networks share. A subclass adds its heads, its loss and the form of its labels."""

    image_shape: tuple[int, int, int]  # height, width, channels
    training_batch: int

    def __init__(self, size: Size, stem_padding: int, epsilon: float, momentum: float, dropout: float) -> None:
        super().__init__()
        self.image_shape = (*size, self.image_shape[2])
        pooled = (((side + 2 * stem_padding - 5) // 2 - 2) // 2 + 1 for side in size)
        self.map_height, self.map_width = (math.ceil(side / 8) for side in pooled)
        self.stem = nn.Conv2d(self.image_shape[2], 32, 5, stride=2, padding=stem_padding)
        self.block1 = Block(32, 32, epsilon, momentum)
        self.block2 = Block(32, 64, epsilon, momentum)
        self.block3 = Block(64, MAP_CHANNELS, epsilon, momentum)
        self.dropout = dropout

    def features(self, images: Tensor) -> Tensor:
        x = F.max_pool2d(self.stem(images), 3, stride=2)
        x = self.block3(self.block2(self.block1(x)))
        return F.dropout(x.relu_(), self.dropout, self.training)

    def loss(self, outputs: Tensor, labels: Tensor, epoch: int = 0) -> Tensor:
        raise NotImplementedError

    def random_labels(self, batch: int) -> Tensor:
        raise NotImplementedError

    def random_pixels(self, batch: int) -> Tensor:
        """Bytes as [batch, height, width, channels], which is what Tercel takes."""
        return torch.randint(0, 256, (batch, *self.image_shape), dtype=torch.uint8)


class DroNet(ResNet8):
    """Outputs and labels are [batch, 2]: steering, then collision. NaN marks a label that a sample lacks."""

    image_shape = (200, 200, 1)
    training_batch = 32
    hardest = (10, 5)  # how many samples of each kind mining keeps in the end

    def __init__(self, dropout: float = 0.5, size: Size = image_shape[:2]) -> None:
        # SAME pads the stem by (1, 2). The second pixel reaches only a row and a column that the pool never reads.
        super().__init__(size, stem_padding=1, epsilon=1e-3, momentum=0.01, dropout=dropout)
        features = self.map_height * self.map_width * MAP_CHANNELS
        self.head = nn.ModuleDict({name: Dense(features, 1) for name in ("steering", "collision")})

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        return torch.cat([head(features) for head in self.head.values()], dim=1)

    def loss(self, outputs: Tensor, labels: Tensor, epoch: int = 0) -> Tensor:
        known, targets = ~labels.isnan(), labels.nan_to_num()
        steering = (outputs[:, 0] - targets[:, 0]).square()
        collision = F.binary_cross_entropy_with_logits(outputs[:, 1], targets[:, 1], reduction="none")
        steering_loss = mean_of_hardest(steering * known[:, 0], self.hardest[0], epoch)
        collision_loss = mean_of_hardest(collision * known[:, 1], self.hardest[1], epoch)
        return steering_loss + ramp(epoch, 10) * collision_loss

    def random_labels(self, batch: int) -> Tensor:
        labels = torch.stack([torch.rand(batch) * 2 - 1, torch.rand(batch).round()], dim=1)
        labels[torch.arange(batch), torch.randperm(batch) % 2] = math.nan
        return labels


class PMTDNet(ResNet8):
    """Outputs and labels are [batch, 3]: whether left, centre and right are free."""

    image_shape = (135, 240, 3)
    training_batch = 128

    def __init__(self, dropout: float = 0.5, size: Size = image_shape[:2]) -> None:
        super().__init__(size, stem_padding=2, epsilon=1e-5, momentum=0.1, dropout=dropout)
        stride = max(self.map_width // 4, 1)
        window = (self.map_height, self.map_width - 2 * stride)
        self.head = nn.ModuleDict({"free": nn.Conv2d(MAP_CHANNELS, 2, window, stride=(1, stride))})

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head["free"](self.features(images))
        return (scores[:, 1] - scores[:, 0]).flatten(1)

    def loss(self, outputs: Tensor, labels: Tensor, epoch: int = 0) -> Tensor:
        return F.binary_cross_entropy_with_logits(outputs, labels, reduction="sum") / len(labels)

    def random_labels(self, batch: int) -> Tensor:
        return torch.rand(batch, 3).round()


# By the name of the config under configs/.
NETWORKS: dict[str, type[PMTDNet | DroNet]] = {"pmtd": PMTDNet, "dronet": DroNet}


def ramp(epoch: int, start: int) -> float:
    """0 until epoch `start`, then rising towards 1 with that same time constant."""
    return max(0.0, 1 - math.exp(-(epoch - start) / start))


def mean_of_hardest(losses: Tensor, fewest: int, epoch: int) -> Tensor:
    """DroNet's hard mining. The count falls from the batch size to `fewest`, and is set as the epoch before ends."""
    batch = len(losses)
    count = round(batch - (batch - fewest) * ramp(epoch - 1, 30))
    return losses.topk(min(count, batch)).values.sum() / count


def to_images(pixels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """From Tercel's input to the twins'. The result is channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).to(dtype) / 255


def tercel_variables(network: nn.Module) -> dict[str, Tensor]:
    """Copies of the parameters and running statistics in Tercel's layout, which is [out, height, width, in]."""
    return {
        name: (value.permute(0, 2, 3, 1) if value.dim() == 4 else value).clone(memory_format=torch.contiguous_format)
        for name, value in network.state_dict().items()
        if value.is_floating_point()
    }


def load_tercel_variables(network: nn.Module, variables: Mapping[str, Tensor]) -> None:
    """The inverse of `tercel_variables`."""
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            value.copy_(variables[name].permute(0, 3, 1, 2) if value.dim() == 4 else variables[name])
