#!/usr/bin/env python3
"""Runs clang-tidy on the files whose text, headers, flags or checks have changed since they last passed.

A pass is recorded under a digest that leaves out where the project lies, so every clone shares the cache.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-22"


@dataclass(frozen=True)
class Unit:
    """One file, and the command that compiles it, less its output."""

    file: Path
    directory: str
    arguments: list[str]


def read_units(build: Path) -> dict[Path, Unit]:
    """The kernels are compiled once for each instruction set. Only the first command for a file is kept."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        arguments = shlex.split(entry["command"])
        output = arguments.index("-o")
        del arguments[output : output + 2]
        # Warnings are the compiler's job, and -Werror would make findings of Clang's.
        arguments = [argument for argument in arguments if argument != "-Werror"]
        file = Path(entry["file"]).resolve()
        units.setdefault(file, Unit(file, entry["directory"], arguments))
    return units


def output_of(command: list[str], directory: str | None = None) -> str:
    return subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def checks_in(folder: Path) -> str:
    """clang-tidy's version and settings. Its later lines name the processor, which does not matter."""
    version = [line for line in output_of([TIDY, "--version"]).splitlines() if "version" in line]
    return str(version) + output_of([TIDY, "--dump-config", str(folder / "any.cpp"), "--"])


@functools.cache
def libraries_of(compiler: str) -> str:
    """The flag that gives Clang this GCC's standard library, and not that of the system's own."""
    return f"--gcc-install-dir={Path(output_of([compiler, '-print-libgcc-file-name']).strip()).parent}"


def sources_of(unit: Unit) -> list[Path]:
    rule = output_of([*unit.arguments, "-M"], unit.directory)
    return [Path(unit.directory, source).resolve() for source in shlex.split(rule.replace("\\\n", " "))[1:]]


def changed_since(commit: str) -> set[Path] | None:
    """None if that cannot spare any file: the checks have changed, or this clone lacks the commit."""
    diff = subprocess.run(["git", "diff", "--name-only", commit], cwd=ROOT, capture_output=True, text=True, check=False)
    names = (diff.stdout + output_of(["git", "ls-files", "--others", "--exclude-standard"], str(ROOT))).splitlines()
    return None if diff.returncode or ".clang-tidy" in names else {ROOT / name for name in names}


def unit_digest(unit: Unit, sources: list[Path]) -> str:
    parts = [checks_in(unit.file.parent), *unit.arguments, *map(file_digest, sources)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def passes(unit: Unit, cache: Path, changed: set[Path] | None) -> bool:
    sources = sources_of(unit)
    if changed is not None and changed.isdisjoint(sources):
        return True
    record = cache / unit_digest(unit, sources)
    if record.exists():
        return True
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*unit.arguments, libraries_of(unit.arguments[0])]
        entry = {"file": str(unit.file), "directory": unit.directory, "arguments": arguments}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        result = subprocess.run([TIDY, "--quiet", "-p", folder, unit.file], capture_output=True, text=True, check=False)
    findings = result.stdout + result.stderr if result.returncode else ""
    print(f"{time.monotonic() - start:5.1f} s  {unit.file.relative_to(ROOT)}\n{findings}", end="", flush=True)
    if result.returncode == 0:
        record.touch()
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that records passes")
    parser.add_argument("--since", help="a commit at which every file passed; what is unchanged since is spared")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    options.cache.mkdir(parents=True, exist_ok=True)
    known = read_units(options.build)
    units = []
    for file in options.files:
        if unit := known.get(file.resolve()):
            units.append(unit)
        else:
            print(f"skipped  {file}, which this build does not compile")
    changed = changed_since(options.since) if options.since else None
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = sum(pool.map(lambda unit: passes(unit, options.cache, changed), units))
    print(f"clang-tidy: {passed} of {len(units)} files are clean")
    return 0 if units and passed == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
