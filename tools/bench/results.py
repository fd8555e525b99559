"""The times of training, and what every table is made with."""

import os
import platform
import re
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from contestants import Case
from workloads import HEADLINE


@dataclass
class Result:
    """Each list has a median in milliseconds for each round."""

    case: Case
    isa: str = ""
    peer_version: str = ""
    tercel_ms: list[float] = field(default_factory=list)
    peer_ms: dict[str, list[float]] = field(default_factory=dict)  # by mode
    one_thread_ms: list[float] = field(default_factory=list)
    tercel_mb: float = 0
    peer_mb: float = 0  # in its leanest mode
    multiply_adds: int = 0

    def figure(self, times: list[float]) -> str:
        return f"{self.case.batch * 1000 / median(times):.1f}"

    def ratio(self) -> float:
        return min(map(median, self.peer_ms.values())) / median(self.tercel_ms)


def speed_up(theirs: list[float], ours: list[float]) -> str:
    """With the lowest and the highest of any one round, to show the noise."""
    rounds = [their / our for their, our in zip(theirs, ours, strict=True)]
    spread = f" ({min(rounds):.2f} to {max(rounds):.2f})" if len(rounds) > 1 else ""
    return f"**{median(theirs) / median(ours):.2f}x**{spread}"


def hardware() -> str:
    name = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.IGNORECASE | re.MULTILINE)
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *("--:" for _ in header[1:])], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(results: list[Result]) -> str:
    first = results[0]
    modes = [f"PyTorch {first.peer_version}, {mode}" for mode in first.peer_ms]
    header = ["Training, samples/s", "Batch", "Threads", *modes, f"Tercel, {first.isa}", "Tercel's speed over the best"]
    rows = []
    for result in results:
        case = result.case
        figures = [result.figure(times) for times in (*result.peer_ms.values(), result.tercel_ms)]
        ratio = speed_up(min(result.peer_ms.values(), key=median), result.tercel_ms)
        rows.append([f"`{case.network}`", str(case.batch), str(case.threads), *figures, ratio])
    return table(header, rows)


def headline(results: list[Result]) -> str:
    """A paragraph, if every network that it counts was timed."""
    ratios = [result.ratio() for result in results if result.case.network in HEADLINE]
    if len(ratios) < len(HEADLINE):
        return ""
    return f"\nGeometric mean over {', '.join(HEADLINE)}: **{geometric_mean(ratios):.2f}x**.\n"


def efficiency(results: list[Result], core_peak: float) -> str:
    header = ["Training", f"Share of the peak, {core_peak:.0f} GMAC/s a core", "Speed over one thread"]
    header += ["Peak memory, MB", "PyTorch's least", "Share"]
    rows = []
    for each in results:
        ms = median(each.tercel_ms)
        share = each.multiply_adds / ms / 1e6 / (core_peak * each.case.threads)
        memory = [f"{each.tercel_mb:.0f}", f"{each.peer_mb:.0f}", f"{each.tercel_mb / each.peer_mb:.0%}"]
        rows.append([f"`{each.case.network}`", f"{share:.0%}", f"{median(each.one_thread_ms) / ms:.2f}x", *memory])
    return table(header, rows)
