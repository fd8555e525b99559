"""The programs that are timed, each in a process of its own."""

import ctypes.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """A program could not be timed."""


@dataclass(frozen=True)
class Case:
    network: str  # the name of its workload
    training: bool
    batch: int
    threads: int
    runs: int  # in each turn
    scale: float = 1  # of the image's sides


@dataclass(frozen=True)
class Mode:
    name: str
    package: str
    flags: tuple[str, ...] = ()
    tcmalloc: bool = False


TRAINING_MODES = [
    Mode("contiguous", "torch"),
    Mode("contiguous+tcmalloc", "torch", tcmalloc=True),
    Mode("channels-last", "torch", ("--channels-last",)),
    Mode("channels-last+tcmalloc", "torch", ("--channels-last",), tcmalloc=True),
    Mode("compiled+channels-last+tcmalloc", "torch", ("--channels-last", "--compile"), tcmalloc=True),
]
INFERENCE_MODES = [Mode("all optimisations", "onnxruntime")]


def output_of(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise BenchError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


@contextmanager
def model_for(case: Case) -> Iterator[Path]:
    """The config or the ONNX file that Tercel is given."""
    if not WORKLOADS[case.network].imported:
        yield ROOT / "configs" / f"{case.network}.json"
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.onnx")
        script = str(Path(__file__).with_name("imported.py"))
        output_of([sys.executable, script, case.network, str(case.scale), str(file)])
        yield file


def core_peak() -> float:
    """In billions of multiply-adds a second."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = str(Path(__file__).with_name("peak.cpp")), f"{folder}/peak"
        output_of(["c++", "-O2", "-march=native", "-ffp-contract=fast", source, "-o", program])
        return float(output_of([program]))


def bench_tercel(program: Path, model: Path, case: Case, *flags: str) -> dict[str, Any]:
    """What `tercel bench --json` reports."""
    command = [str(program), "bench", str(model), "--device", "cpu", "--json", *flags]
    command += ["--threads", str(case.threads), "--runs", str(case.runs), *(["--train"] if case.training else [])]
    for key, value in WORKLOADS[case.network].scaled(case.scale).settings(case.batch).items():
        command += ["--set", f"{key}={json.dumps(value)}"]
    report: dict[str, Any] = json.loads(output_of(command))
    if (report["batch"], report["threads"]) != (case.batch, case.threads):
        raise BenchError(f"Tercel ran batch {report['batch']} on {report['threads']} threads, and the peers run {case}")
    return report


class Peer:
    """A running peer.py. It sleeps between its turns, so it imports and compiles only once."""

    def __init__(self, case: Case, mode: Mode) -> None:
        self.mode = mode
        self.peak_mb = 0.0
        environment = os.environ | {"OMP_NUM_THREADS": str(case.threads)}
        if mode.tcmalloc:
            library = ctypes.util.find_library("tcmalloc_minimal")
            if not library:
                raise BenchError("tcmalloc is missing, and PyTorch is fastest with it: install libtcmalloc-minimal4")
            environment["LD_PRELOAD"] = library
        command = [sys.executable, str(Path(__file__).with_name("peer.py")), case.network, mode.package, *mode.flags]
        command += ["--batch", str(case.batch), "--threads", str(case.threads), "--scale", str(case.scale)]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lives until `close`)
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, text=True
        )

    def wait_until_ready(self) -> str:
        """Gives its version."""
        return self._answer()

    def median_ms(self, runs: int) -> float:
        print(runs, file=self._process.stdin, flush=True)
        median, self.peak_mb = map(float, self._answer().split())
        return median

    def close(self) -> None:
        self._process.communicate()
        self._log.close()

    def _answer(self) -> str:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return str(line).strip()
        self._log.seek(0)
        raise BenchError(f"{self.mode.package} ({self.mode.name}) failed:\n{self._log.read()}")
