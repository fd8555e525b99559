"""The conversions that start from PyTorch."""

from pathlib import Path

import numpy as np
import torch

from runtimes.session import EXPECTED, IMAGES, INPUT, ONNX, OUTPUT, TWIN, samples


def export(folder: Path, name: str, scale: str, form: str) -> None:
    from forms import deployed

    network, images = deployed(name, float(scale), form)
    np.save(folder / IMAGES, images.numpy())
    np.save(folder / EXPECTED, network(images[:1]).numpy())
    torch.save(network, folder / TWIN)
    names = {"input_names": [INPUT], "output_names": [OUTPUT]}
    torch.onnx.export(network, (images[:1],), folder / ONNX, external_data=False, verbose=False, **names)


def to_litert(folder: Path) -> None:
    import litert_torch

    network, image = torch.load(folder.parent / TWIN, weights_only=False).eval(), torch.tensor(samples(folder)[0])
    maps = [0] if network(image).dim() > 2 else None
    network = litert_torch.to_channel_last_io(network, args=[0], outputs=maps).eval()
    litert_torch.convert(network, (image.movedim(1, -1).contiguous(),)).export(str(folder / "float.tflite"))
