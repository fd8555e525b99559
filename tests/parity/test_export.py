"""An exported model, read by Python's safetensors and run by PyTorch and ONNX Runtime."""

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import ours
from networks import NETWORKS, load_tercel_variables, tercel_variables, to_images
from onnx_session import INPUT, onnx_session

# What Tercel's outputs are, given the twin's logits.
DECODERS = {
    "pmtd": lambda logits: {"free": logits.sigmoid()},
    "dronet": lambda logits: {"steering": logits[:, :1], "collision": logits[:, 1:].sigmoid()},
}


@pytest.fixture(scope="module", params=NETWORKS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def exported(name, tmp_path_factory):
    """Trained a little, so that no gain is 1 and no running mean is 0."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp(name)
    network = NETWORKS[name]()
    batches = [(network.random_pixels(8), network.random_labels(8)) for _ in range(20)]
    _, trained = ours.train(name, tercel_variables(network), batches, {"train.learning_rate": 1e-4}, folder)
    ours.run("tercel", "export", trained, "--out", folder / "exported.tercel")
    return folder / "exported.tercel"


def test_safetensors_opens_a_model(name, exported):
    with safe_open(exported, "pt") as file:
        assert file.metadata()["format"] == "tercel"
    shapes = {key: value.shape for key, value in load_file(exported).items()}
    assert shapes == {key: value.shape for key, value in tercel_variables(NETWORKS[name]()).items()}


@pytest.mark.parametrize("batch", [1, 3])
def test_predict_matches_pytorch_and_onnx_runtime(name, exported, batch, tmp_path):
    twin = NETWORKS[name]().eval().requires_grad_(False)
    load_tercel_variables(twin, load_file(exported))
    torch.manual_seed(1)
    pixels = twin.random_pixels(batch)
    inputs, outputs = tmp_path / "inputs.safetensors", tmp_path / "outputs.safetensors"
    save_file({"image": pixels}, inputs)
    ours.run("tercel", "predict", exported, inputs, "--out", outputs)

    images = to_images(pixels).clone(memory_format=torch.contiguous_format)
    (by_onnx_runtime,) = onnx_session(twin, images, threads=1).run(None, {INPUT: images.numpy()})
    by_pytorch = twin.double()(to_images(pixels, torch.float64)).float()
    for logits in (by_pytorch, torch.from_numpy(by_onnx_runtime)):
        torch.testing.assert_close(load_file(outputs), DECODERS[name](logits), rtol=1e-5, atol=1e-6)
