"""The programs that are timed, each in a process of its own."""

import json
import os
import re
import signal
import subprocess
import tempfile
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
    runs: int = 1  # in each turn
    scale: float = 1  # of the image's sides


def output_of(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise BenchError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def reason(status: int, log: str) -> str:
    """One line on why a process failed."""
    if status < 0:
        return f"it crashed with {signal.Signals(-status).name}"
    errors = re.findall(r"^[\w.]*(?:Error|Exception)\w*: .*", log, re.MULTILINE)
    return str((errors or log.strip().splitlines() or [f"status {status}"])[-1])[:200]


def config_of(case: Case) -> Path:
    return ROOT / "configs" / f"{case.network}.json"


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
    """A script of this folder that serves a `turns.Channel`. It sleeps between its turns, so it loads only once."""

    def __init__(self, name: str, python: str, arguments: list[str], threads: int, allocator: dict[str, str]) -> None:
        self._name = name
        environment = os.environ | allocator | {"OMP_NUM_THREADS": str(threads)}
        command = [python, str(Path(__file__).with_name(arguments[0])), *arguments[1:], "--threads", str(threads)]
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (it lives until `close`)
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, text=True
        )

    def answer(self) -> Any:
        """The first is its greeting, which says that it is ready."""
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise BenchError(f"{self._name} failed:\n{self._logged()}")

    def ask(self, **request: object) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self.answer()

    def reason(self) -> str:
        """Why it gave no answer."""
        return reason(self._process.wait(), self._logged())

    def close(self) -> None:
        self._process.communicate()
        self._log.close()

    def _logged(self) -> str:
        self._log.seek(0)
        return self._log.read()
