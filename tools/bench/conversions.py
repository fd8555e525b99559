"""The cache of converted models. A folder's name has the versions and the recipes that filled it."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from contestants import BenchError, Case, reason
from runtimes.catalogue import EXPORT, Runtime, Step
from workloads import PLAIN, SECOND_FORMS, WORKLOADS

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tercel")


@dataclass(frozen=True)
class Conversion:
    form: str
    folder: Path
    failure: str


def python_of(environment: str) -> str:
    return str(CACHE / environment / "bin/python")


@cache
def version(package: str, environment: str = "runtimes") -> str:
    folders = [str(folder) for folder in (CACHE / environment).glob("lib/python*/site-packages")]
    for distribution in distributions(name=package, path=folders):
        return distribution.version
    raise BenchError(f"{package} is not in {CACHE / environment}: tools/bench/run.sh installs it")


def key(step: Step) -> str:
    return "-".join([*(f"{name}-{version(name, step.environment)}" for name in step.packages), f"r{step.recipe}"])


def take(step: Step, folder: Path, *arguments: str) -> str:
    """Takes the step unless that was done before. Gives the reason if it failed, then or now."""
    verdict = folder / f"{step.function}.verdict"
    if not verdict.exists():
        print(f"Converting: {step.function} in {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        command = [python_of(step.environment), "-m", "runtimes", step.function, str(folder), *arguments]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parent)}
        log = verdict.with_suffix(".log")
        with log.open("w") as file:
            # Some converters leave files where they run.
            status = subprocess.call(command, cwd=folder, env=environment, stdout=file, stderr=file)
        if -status in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            raise BenchError(f"{step.function} was stopped")
        verdict.write_text(reason(status, log.read_text(errors="replace")) if status else "")
    return verdict.read_text()


def exported(case: Case, form: str = PLAIN) -> Path:
    """The folder with the twin, its ONNX file, its samples and its output."""
    shape = "x".join(map(str, WORKLOADS[case.network].scaled(case.scale).image))
    folder = CACHE / "models" / f"{case.network}-{shape}-{form}-{key(EXPORT)}"
    if failure := take(EXPORT, folder, case.network, str(case.scale), form):
        raise BenchError(f"the export failed: {failure}\nIts log is in {folder}. Remove that folder to try again.")
    return folder


def converted(case: Case, runtime: Runtime, precision: str) -> list[Conversion]:
    """One for each form of the network."""
    name = f"{runtime.package}-{version(runtime.package)}-{key(runtime.to_float)}-{key(runtime.to_int8)}"
    conversions = []
    for form in filter(None, (PLAIN, SECOND_FORMS.get(case.network))):
        folder = exported(case, form) / name
        failure = take(runtime.to_float, folder)
        if precision == "int8":
            failure = failure or take(runtime.to_int8, folder)
        conversions.append(Conversion(form, folder, failure))
    return conversions
