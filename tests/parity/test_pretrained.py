"""Weights saved by torchvision and timm give those libraries' outputs."""

import json

import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision import models
from torchvision.models import segmentation

import zoo
from ours import expect_close, predict, tercel

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# Even, so that TensorFlow's padding differs from PyTorch's.
SIDE = 96


def expect_same_outputs(network, config, weights, folder, scaling=IMAGENET):
    model = folder / "model.tercel"
    tercel("export", config, "--init", weights, "--set", f"input.size=[{SIDE},{SIDE}]", "--out", model)
    pixels = torch.randint(256, (2, SIDE, SIDE, 3), dtype=torch.uint8)
    (found,) = predict(model, {"image": pixels}, folder).values()
    with torch.no_grad():
        wanted = network(((pixels / 255 - torch.tensor(scaling["mean"])) / torch.tensor(scaling["std"])).movedim(3, 1))
    expect_close(found, wanted["out"].movedim(1, 3) if isinstance(wanted, dict) else wanted.softmax(1))


@pytest.mark.parametrize(
    ("config", "make"),
    [
        ("mobilenet-v2", models.mobilenet_v2),
        ("mobilenet-v3-large", models.mobilenet_v3_large),
        ("mobilenet-v3-small", models.mobilenet_v3_small),
        ("lraspp-large", lambda: segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)),
        ("deeplab-v3-large", lambda: segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None, aux_loss=True)),
        ("mobilenet-v2", lambda: timm.create_model("mobilenetv2_100")),
        ("mobilenet-v3-large", lambda: timm.create_model("mobilenetv3_large_100")),
        ("mobilenet-v3-small", lambda: timm.create_model("mobilenetv3_small_100")),
    ],
)
def test_a_state_dict(config, make, tmp_path):
    torch.manual_seed(0)
    network = zoo.enliven(make(), SIDE)
    save_file(network.state_dict(), tmp_path / "weights.safetensors")
    expect_same_outputs(network, config, tmp_path / "weights.safetensors", tmp_path)


def test_a_hub_folder_with_tensorflows_settings(tmp_path):
    torch.manual_seed(0)
    network = zoo.enliven(timm.create_model("tf_mobilenetv3_small_100"), SIDE)
    timm.models.save_for_hf(network, tmp_path / "hub", safe_serialization=True)
    scaling = json.loads((tmp_path / "hub/config.json").read_text())["pretrained_cfg"]
    assert scaling["mean"] == [0.5, 0.5, 0.5]
    expect_same_outputs(network, "mobilenet-v3-small", tmp_path / "hub", tmp_path, scaling)
