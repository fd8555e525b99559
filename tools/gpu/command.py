"""Runs Tercel's command line."""

import json
import subprocess
from pathlib import Path
from typing import Any


def tercel(program: Path, *arguments: str | Path) -> dict[str, Any]:
    """What the verb reports under --json."""
    command = [str(program.resolve()), *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stderr}")
    report: dict[str, Any] = json.loads(result.stdout)
    return report
