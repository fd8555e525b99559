"""Trains PMTD-Net on a GPU through the command line, on generated pictures of obstacles."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import load_file

from command import tercel

PARTS = ("left", "centre", "right")
WIDTH, HEIGHT = 240, 135
AUGMENTED = 'data.augment={"mirror": true, "shift": 0.1, "zoom": 0.25, "brightness": 0.3, "contrast": 0.2}'


def generate(folder: Path, count: int) -> None:
    """Noise, with a dark box in each third of the view that is not free."""
    folder.mkdir()
    rows = [",".join(("image", *PARTS))]
    for index in range(count):
        image = torch.randint(100, 256, (HEIGHT, WIDTH, 3), dtype=torch.uint8)
        free = torch.randint(0, 2, (len(PARTS),)).tolist()
        for part in range(len(PARTS)):
            left = part * WIDTH // 3 + int(torch.randint(20, 30, ()))
            top = int(torch.randint(0, HEIGHT - 50, ()))
            if not free[part]:
                image[top : top + 50, left : left + 30] //= 4
        Image.fromarray(image.numpy()).save(folder / f"{index}.jpg")
        rows.append(",".join((f"{index}.jpg", *map(str, free))))
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")


def expect(holds: bool, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}")
    if not holds:
        raise SystemExit(1)


def report_feeding(augmentation: str, fed: float, alone: float) -> None:
    """A run's samples a second, beside those of a step whose batch is there already."""
    verdict = "keeps up" if fed > 0.9 * alone else "DOES NOT KEEP UP"
    print(f"with {augmentation} the host {verdict}: {fed:.0f} samples/s, where the step alone takes {alone:.0f}")


def check(program: Path, folder: Path, gpu: str, samples: int) -> None:
    data = folder / "data"
    generate(data, samples)

    def train(run: str, epochs: int, device: str, *flags: str) -> dict[str, Any]:
        place = ("--data", data, "--out", folder / run)
        return tercel(program, "train", "pmtd", *place, "--device", device, "--set", f"train.epochs={epochs}", *flags)

    def accuracy(run: str, device: str) -> float:
        return float(tercel(program, "eval", folder / run, "--data", data, "--device", device)["metrics"]["accuracy"])

    whole = train("whole", 12, gpu)
    learnt = whole["metrics"]["accuracy"]
    expect(learnt > 0.95, f"it learns: accuracy {learnt:.3f}")

    alone = tercel(program, "bench", "pmtd", "--train", "--device", gpu)["samples_per_s"]
    report_feeding("mirroring", whole["samples_per_s"], alone)
    report_feeding("warping and recolouring", train("augmented", 4, gpu, "--set", AUGMENTED)["samples_per_s"], alone)

    train("broken", 5, gpu)
    shutil.copytree(folder / "broken", folder / "moved")
    train("broken", 12, gpu, "--resume")
    first, second = (load_file(folder / run / "checkpoints/last.tercel") for run in ("whole", "broken"))
    expect(all(torch.equal(first[name], second[name]) for name in first), "a resumed run ends with the same weights")

    on_gpu, on_cpu = accuracy("whole", gpu), accuracy("whole", "cpu")
    expect(abs(on_gpu - on_cpu) < 0.005, f"its model scores {on_gpu:.4f} on the GPU and {on_cpu:.4f} on the CPU")
    moved = train("moved", 7, "cpu", "--resume")["metrics"]["accuracy"]
    expect(moved > 0.95, f"a checkpoint goes on training on the CPU: accuracy {moved:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses this script")
    parser.add_argument("--samples", type=int, default=4096)
    options = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        check(options.program, Path(folder), options.device, options.samples)


if __name__ == "__main__":
    main()
