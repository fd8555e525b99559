"""Times `tercel train` on image files beside `tercel bench --train`, which has its batch in memory.

Unless --data is given, the frames are simulated corridors, with made-up labels for each task. It needs no packages.
"""

import argparse
import csv
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from statistics import mean
from typing import Any

from contestants import ROOT, BenchError
from results import hardware, table

# Enough for an epoch of a few seconds.
FRAMES = {"pmtd": 4800, "dronet": 4800, "mavnet": 800, "cnn3d": 800, "pose": 400, "lraspp-small": 400}
WIDTH, HEIGHT = 320, 180
EPOCHS = 3


def write_mask(path: Path) -> None:
    """A grey PNG with a stripe for each of the 21 classes that `bench` assumes."""
    rows = b"".join(b"\0" + bytes((x + y) // 9 % 21 for x in range(WIDTH)) for y in range(HEIGHT))
    header = b"IHDR" + struct.pack(">IIB4x", WIDTH, HEIGHT, 8)
    chunks = [header, b"IDAT" + zlib.compress(rows), b"IEND"]
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + body)


def write_data(tercel: Path, folder: Path, networks: list[str]) -> None:
    """Writes NETWORK.csv for each."""
    frames = max(FRAMES[network] for network in networks)
    run_json([tercel, "sim", "corridor", "--out", folder, "--frames", frames, "--width", WIDTH])
    write_mask(folder / "mask.png")
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    draw = random.Random(0)
    for network in networks:
        commands = ["left", "straight", "right"] if network == "cnn3d" else ["forward", "left", "right", "halt"]
        labelled = [
            row
            | {"steering": draw.uniform(-1, 1), "collision": draw.randrange(2), "command": draw.choice(commands)}
            | {"x1": draw.randrange(100), "y1": 40, "x2": 200, "y2": 140, "mask": "mask.png"}
            | {"qw": 1, "qx": 0, "qy": 0, "qz": 0, "scale": 1}
            for row in rows[: FRAMES[network]]
        ]
        with (folder / f"{network}.csv").open("w") as file:
            writer = csv.DictWriter(file, list(labelled[0]))
            writer.writeheader()
            writer.writerows(labelled)


def run_json(command: list[object]) -> dict[str, Any]:
    """What it reports, and under "lines" each line of its progress with the time at which it came."""
    words = [*map(str, command), "--json"]
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(words, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            lines = [(time.monotonic(), line) for line in process.stderr or []]
        if process.returncode:
            raise BenchError(f"{' '.join(words)} failed:\n{''.join(line for _, line in lines)}")
        output.seek(0)
        return {**json.load(output), "lines": lines}


def measure(tercel: Path, network: str, data: Path, settings: list[str], run: Path) -> list[str]:
    config = [network, *(f"--set={item}" for item in [f"train.epochs={EPOCHS}", "train.from_scratch=true", *settings])]
    print(f"Timing {network}", file=sys.stderr)
    run_json([tercel, "check", *config, "--data", data])  # fills the cache
    before = run_json([tercel, "bench", *config, "--train"])
    trained = run_json([tercel, "train", *config, "--data", data, "--out", run])
    after = run_json([tercel, "bench", *config, "--train"])
    bench = mean([before["samples_per_s"], after["samples_per_s"]])
    ends = [at for at, line in trained["lines"] if line.startswith("epoch ")]
    whole = trained["samples_per_epoch"] * (len(ends) - 1) / (ends[-1] - ends[0])
    steps = trained["samples_per_s"]
    # The rate of `bench` is from its median step, which leaves out the machine's pauses. That of `train` cannot.
    by_mean = 1000 * before["batch"] / mean([before["mean_ms"], after["mean_ms"]])
    shares = [f"{share:.0%}" for share in (steps / bench, steps / by_mean, whole / bench)]
    return [f"`{network}`", f"{bench:.0f}", f"{steps:.0f}", *shares, f"{trained['first_step_s']:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", nargs="+", choices=FRAMES, default=list(FRAMES), help="time only these")
    parser.add_argument("--data", type=Path, help="a data set of your own; --set its classes too, for `bench`")
    parser.add_argument("--set", action="append", default=[], help="change a setting on both sides")
    parser.add_argument("--tercel", type=Path, default=ROOT / "build/tercel", help="the program to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_CACHE_HOME"] = name
        if not options.data:
            write_data(options.tercel, folder / "data", options.network)
        rows = [
            measure(options.tercel, each, options.data or folder / f"data/{each}.csv", options.set, folder / each)
            for each in options.network
        ]
    header = ["Samples/s", "`bench --train`", "`train`", "Share", "Share of its mean"]
    header += ["Share, with validation and saving", "First step, s"]
    print(f"{hardware()}.\n\n{table(header, rows)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
