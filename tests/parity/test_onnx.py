"""ONNX files, in and out, against ONNX Runtime."""

import json
import os
from functools import partial

import onnx
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

import zoo
from ours import DATA, ROOT, change_weights, expect_close, predict, tercel

needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data sets are absent; set TERCEL_DATA")


def by_onnx_runtime(file, images):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    inputs = {session.get_inputs()[0].name: images}
    outputs = session.run(None, {name: value.contiguous().numpy() for name, value in inputs.items()})
    return inputs, {port.name: torch.from_numpy(y) for port, y in zip(session.get_outputs(), outputs, strict=True)}


def expect_onnx_runtimes_outputs(file, images, folder):
    inputs, wanted = by_onnx_runtime(file, images)
    found = predict(file, inputs, folder)
    assert found.keys() == wanted.keys()
    for name in wanted:
        expect_close(found[name], wanted[name])
    return wanted


def two_images(model):
    with safe_open(model, "pt") as file:
        shape = json.loads(file.metadata()["graph"])["ops"][0]["attributes"]["shape"]
    pixels = torch.randint(256, (2, *shape[1:]), dtype=torch.uint8)
    pixels[1] //= 3
    return pixels


def expect_faithful_export(model, folder):
    """Checked, the same in ONNX Runtime, and the same when imported again. Gives the pixels and their outputs."""
    exported, again = folder / "exported.onnx", folder / "again.tercel"
    tercel("export", model, "--out", exported)
    onnx.checker.check_model(exported, full_check=True)
    tercel("export", exported, "--out", again)
    pixels = two_images(model)
    inputs, wanted = by_onnx_runtime(exported, pixels)
    for file in (model, again):
        for name, found in predict(file, inputs, folder).items():
            expect_close(found, wanted[name])
    return pixels, wanted


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", zoo.ZOO)
def test_pytorchs_networks(name, exporter, tmp_path):
    file = tmp_path / "network.onnx"
    side = zoo.export(name, file, exporter == "dynamo")
    (wanted,) = expect_onnx_runtimes_outputs(file, torch.randn(1, 3, side, side), tmp_path).values()
    kernels = {step["kernel"] for step in tercel("bench", file, "--profile", "--runs", "1")["profile"]}
    assert not any("reference" in kernel for kernel in kernels)
    if side > 100:
        return

    # As a model of our own: with its batch size freed, and written out again.
    head = {"type": "segmentation", "classes": wanted.shape[1]}
    if wanted.dim() < 4:
        head = {"type": "regression", "labels": [str(i) for i in range(wanted.numel())]}
    config = {"model": {"outputs": {"y": 0}}, "input": {"size": [side, side]}, "task": {"heads": {"name": "y"} | head}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    tercel("export", file, "--config", tmp_path / "config.json", "--out", tmp_path / "model.tercel")
    pixels, outputs = expect_faithful_export(tmp_path / "model.tercel", tmp_path)
    for image, found in zip(pixels, outputs["y"], strict=True):
        (wanted,) = by_onnx_runtime(file, image.permute(2, 0, 1)[None] / 255)[1].values()
        found = found.permute(2, 0, 1) if wanted.dim() == 4 else found
        expect_close((found.softmax(0) if name == "unet" else found).flatten(), wanted.flatten())


@needs_data
@pytest.mark.parametrize(
    ("name", "shape"),
    {
        "pulp_dronet": (1, 200, 200),
        "deeplabv3_mobilenetv2_voc": (3, 513, 513),
        "deeplabv3_mobilenetv2_half_voc": (3, 513, 513),
        "mobilenetv2_imagenet": (3, 224, 224),
        "ppocr_direction": (3, 48, 192),
        "ultraface_slim": (3, 240, 320),
    }.items(),
)
def test_public_files(name, shape, tmp_path):
    torch.manual_seed(0)
    expect_onnx_runtimes_outputs(DATA / "models" / f"{name}.onnx", torch.rand(1, *shape), tmp_path)


@needs_data
@pytest.mark.parametrize(
    ("name", "config", "data", "figures"),
    [
        ("pulp_dronet", "pulp-dronet", "zurich-bicycle", {"accuracy": 0.915, "f1": 0.812}),
        ("deeplabv3_mobilenetv2_voc", "deeplab-voc", "voc", {"miou": 0.737}),
        ("deeplabv3_mobilenetv2_half_voc", "deeplab-voc", "voc", {"miou": 0.671}),
        ("mobilenetv2_imagenet", "mobilenet-imagenet", "imagenet", {"accuracy": 0.855}),
    ],
)
def test_public_files_score_as_in_onnx_runtime(name, config, data, figures, tmp_path):
    tercel("export", DATA / "models" / f"{name}.onnx", "--config", config, "--out", tmp_path / "model.tercel")
    metrics = tercel("eval", tmp_path / "model.tercel", "--data", DATA / data)["metrics"]
    print(metrics)
    assert {key: metrics[key] for key in figures} == pytest.approx(figures, abs=0.01)


@needs_data
def test_an_imported_mobilenet_learns_a_new_task(tmp_path):
    model = tmp_path / "model.tercel"
    tercel("export", DATA / "models/mobilenetv2_imagenet.onnx", "--config", "mobilenet-imagenet", "--out", model)
    result = tercel("train", "fine-tune", "--init", model, "--data", DATA / "jetbot-indoor", "--out", tmp_path / "run")
    assert result["metrics"]["accuracy"] >= 0.95
    before, after = load_file(model), load_file(tmp_path / "run/checkpoints/last.tercel")
    assert not before["conv1.weight"].equal(after["conv1.weight"])


def lively_model(name, folder):
    """A fresh model's heads may be zero, and its image fades out layer by layer. Either would hide a fault, so this
    draws ever larger weights until every output tells two images apart."""
    model = folder / "model.tercel"
    tercel("export", name, "--out", model)
    pixels, fresh = two_images(model), model.read_bytes()
    for tenths in range(14, 30):
        model.write_bytes(fresh)
        change_weights(model, partial(drawn_again, tenths / 10))
        if all((a - b).norm() > 1e-3 * a.norm() for a, b in predict(model, {"image": pixels}, folder).values()):
            return model
    pytest.fail("its outputs do not depend on the image")


def drawn_again(gain, name, value):
    if value.dim() > 1:
        return torch.randn_like(value) * ((0.1 if name.startswith("head.") else gain) / value[0].numel()) ** 0.5
    return value + torch.rand_like(value) * 0.2 - 0.1


@pytest.mark.parametrize("name", sorted(file.stem for file in (ROOT / "configs").glob("*.json")))
def test_every_network_exports(name, tmp_path):
    torch.manual_seed(0)
    expect_faithful_export(lively_model(name, tmp_path), tmp_path)
