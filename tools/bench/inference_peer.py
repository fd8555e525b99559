"""One inference peer at one precision. It loads and checks every variant of a network, then times those asked for.

A variant is a form of the network with one of the peer's settings. The greeting gives each one's failure, if any.
"""

import argparse
import math
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median_low
from typing import Any

from runtimes.catalogue import PRECISIONS
from runtimes.session import Session
from turns import Channel, milliseconds

# Winograd's rounding reaches 1e-4. A wrong layer gives about 1.
TOLERANCE = 2e-3


def check(session: Session, folder: Path, precision: str) -> None:
    error = session.error(folder)
    # Random weights magnify int8's rounding too much for any limit.
    if not math.isfinite(error) or (precision == "float" and error > TOLERANCE):
        raise ValueError(f"its output is {error:.1e} from PyTorch's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", help="of the runtimes package")
    parser.add_argument("precision", choices=PRECISIONS)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--form", nargs=2, action="append", required=True, metavar=("NAME", "FOLDER"))
    options = parser.parse_args()

    channel = Channel()
    runtime = import_module(f"runtimes.{options.module}")
    sessions: dict[str, Session] = {}
    failures: dict[str, str] = {}
    for form, folder in options.form:
        for setting in runtime.SETTINGS[options.precision]:
            name = f"{form}, {setting}"
            try:
                sessions[name] = runtime.load(Path(folder), options.precision, setting, options.threads)
                check(sessions[name], Path(folder), options.precision)
                failures[name] = ""
            except Exception as error:  # each peer has types of its own
                failures[name] = " ".join(str(error).split())[:200] or type(error).__name__
    pipelines: dict[str, Callable[[], object]] = {}

    def answer(variant: str, runs: int, seconds: float, frame: dict[str, Any] | None) -> float:
        if frame and variant not in pipelines:
            # Few get this far, and OpenCV takes a while to import.
            from frames import pipeline

            pipelines[variant] = pipeline(sessions[variant], frame, options.threads)
        return median_low(milliseconds(pipelines[variant] if frame else sessions[variant].run, runs, seconds))

    channel.serve(failures, answer)
    # ncnn's blobs must go before their pools, and Python keeps no such order as it exits.
    os._exit(0)


if __name__ == "__main__":
    main()
