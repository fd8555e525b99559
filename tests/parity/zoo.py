"""Other people's networks, with random weights, for PyTorch's two exporters to write."""

import timm
import torch
from torch import nn
from torch.nn import functional
from torchvision import models
from torchvision.models import segmentation


def block(inputs, outputs, size=3, stride=1, activation=nn.SiLU):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.BatchNorm2d(outputs), activation())


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top = nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3), nn.InstanceNorm2d(8), nn.PReLU(8))
        self.down = nn.Sequential(nn.MaxPool2d(2), block(8, 16, activation=nn.LeakyReLU), nn.GroupNorm(4, 16))
        self.up = nn.ConvTranspose2d(16, 8, 3, 2, 1, output_padding=1)
        self.shuffle = nn.Sequential(nn.Conv2d(16, 32, 1), nn.PixelShuffle(2))
        self.last = nn.Conv2d(40, 5, 1)

    def forward(self, x):
        top = self.top(x)
        low = self.down(top)
        smooth = functional.interpolate(low, size=x.shape[2:], mode="bilinear", align_corners=True)
        return self.last(torch.cat([top, self.up(low), self.shuffle(low), smooth], 1)).softmax(1)


class Detector(nn.Module):
    """YOLO's habits: a focus stem, split channels, pooling pyramid, and boxes decoded on a grid."""

    def __init__(self):
        super().__init__()
        self.stem, self.inner, self.down = block(12, 16), block(8, 8), block(24, 16, stride=2)
        self.heads = nn.ModuleList([nn.Conv2d(48, 21, 1), nn.Conv2d(72, 21, 1)])

    def forward(self, x):
        x = torch.cat([x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]], 1)
        a, b = self.stem(x).chunk(2, 1)
        fine = torch.cat([a, b, b + self.inner(b)], 1)
        low = self.down(fine)
        low = torch.cat([low, *(functional.max_pool2d(low, size, 1, size // 2) for size in (5, 9))], 1)
        maps = [low, torch.cat([functional.interpolate(low, scale_factor=2), fine], 1)]
        return torch.cat([self.decode(head(each)) for head, each in zip(self.heads, maps, strict=True)], 1)

    def decode(self, x):
        batch, _, rows, columns = x.shape
        boxes = x.view(batch, 3, 7, rows, columns).permute(0, 1, 3, 4, 2).sigmoid()
        boxes[..., :4] = boxes[..., :4] * 2
        centre, size, scores = boxes.split((2, 2, 3), 4)
        grid = torch.stack(torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij"), 2).float()
        return torch.cat([(centre + grid) * 8, size**2, scores], 4).reshape(batch, -1, 7)


class RowReader(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(block(3, 8, stride=2), nn.AdaptiveAvgPool2d(4), nn.LocalResponseNorm(5))
        self.gru = nn.GRU(32, 16, num_layers=2, batch_first=True, bidirectional=True)
        self.last = nn.Linear(32, 4)

    def forward(self, x):
        states, _ = self.gru(self.features(x).permute(0, 3, 1, 2).flatten(2))
        return self.last(states[:, -1]).log_softmax(1)


# name: (how to make it, the side of its input)
ZOO = {
    "resnet50": (models.resnet50, 224),
    "vgg16": (models.vgg16, 224),
    "inception_v3": (lambda: models.inception_v3(init_weights=False), 299),
    "googlenet": (lambda: models.googlenet(init_weights=False, transform_input=True, aux_logits=False), 64),
    "shufflenet": (models.shufflenet_v2_x0_5, 64),
    "squeezenet": (models.squeezenet1_1, 64),
    "densenet": (lambda: models.DenseNet(8, (2, 10, 2, 2), 16), 64),
    "efficientnet": (models.efficientnet_b0, 64),
    "regnet": (models.regnet_y_400mf, 64),
    "lraspp": (lambda: segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), 65),
    "tf_mobilenet": (lambda: timm.create_model("tf_mobilenetv3_small_075"), 64),
    "convnext": (lambda: timm.create_model("convnext_atto", ls_init_value=0.5), 64),
    "vit": (lambda: timm.create_model("vit_tiny_patch16_224", img_size=64, depth=2), 64),
    "attention": (lambda: models.VisionTransformer(64, 16, 2, 2, 16, 32, num_classes=5), 64),
    "swin": (lambda: models.SwinTransformer([4, 4], 8, [2, 2], [2, 2], [4, 4], num_classes=5), 64),
    "unet": (UNet, 32),
    "detector": (Detector, 64),
    "row_reader": (RowReader, 32),
}


def enliven(network, side):
    """Fresh weights let the image fade out layer by layer, which would hide a fault in the early ones."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.4, 0.8)
            nn.init.uniform_(layer.bias, 0.1, 0.5)
            layer.momentum = 1
    if any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()):
        with torch.no_grad():
            network.train()(torch.randn(2 if side > 100 else 8, 3, side, side))
    return network.eval()


def export(name, file, dynamo):
    """The old exporter leaves the batch open, and the new one fixes it and puts the weights in a second file."""
    torch.manual_seed(0)
    make, side = ZOO[name]
    options = {"external_data": True} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}, "opset_version": 17}
    example = (torch.randn(1, 3, side, side),)
    torch.onnx.export(enliven(make(), side), example, file, input_names=["x"], dynamo=dynamo, verbose=False, **options)
    return side
