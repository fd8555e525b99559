"""Times one network's inference, alone or from a camera's frame, in Tercel and in every peer."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from contestants import BenchError, Case, Peer, bench_tercel, config_of
from conversions import converted, exported, python_of
from runtimes.catalogue import PRECISIONS, RUNTIMES, Runtime
from runtimes.session import ONNX
from workloads import FRAME_SIZE, WORKLOADS

TERCEL = "Tercel"
TRIAL_SECONDS = 0.03
TURN_RUNS, TURN_SECONDS = 3, 0.1
# Within this factor of the time to beat, a variant gets a second try, lest one disturbance drop the fastest.
NEAR = 1.5
# At each precision so many peers go on from the trial at most, if they are within the margin of the time to beat.
FINALISTS, MARGIN = 3, 1.2
# glibc would give large blocks back after each run, and fault them in again. OpenVINO aborts under tcmalloc.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}


@dataclass
class Entry:
    """A program in one variant, with its median for each round, or only for the trial if it was dropped."""

    program: str
    precision: str
    variant: str = ""
    failure: str = ""
    ms: list[float] = field(default_factory=list)
    dropped: bool = False

    def median(self) -> float:
        return median(self.ms)


@dataclass
class Contest:
    case: Case
    entries: list[Entry]
    isa: str = ""


class Field:
    """The peers of one case, each loaded once at each precision."""

    def __init__(self, case: Case, stack: ExitStack) -> None:
        self.entries: list[Entry] = []
        self._peers: dict[tuple[str, str], Peer] = {}
        # They start side by side, and nothing is timed until all are idle.
        for runtime in RUNTIMES:
            for precision in PRECISIONS:
                self._start(case, runtime, precision, stack)
        for key, peer in self._peers.items():
            try:
                self.entries += [Entry(*key, variant, failure) for variant, failure in peer.answer().items()]
            except BenchError:
                self.entries.append(Entry(*key, failure=peer.reason()))

    def _start(self, case: Case, runtime: Runtime, precision: str, stack: ExitStack) -> None:
        forms = []
        for conversion in converted(case, runtime, precision):
            if conversion.failure:
                self.entries.append(Entry(runtime.name, precision, conversion.form, conversion.failure))
            else:
                forms += ["--form", conversion.form, str(conversion.folder)]
        if forms:
            arguments = ["inference_peer.py", runtime.module, precision, *forms]
            peer = Peer(f"{runtime.name} in {precision}", python_of("runtimes"), arguments, case.threads, KEEP_MEMORY)
            self._peers[runtime.name, precision] = stack.enter_context(closing(peer))

    def time(self, entry: Entry, runs: int, seconds: float, frame: dict[str, Any] | None) -> float:
        peer = self._peers[entry.program, entry.precision]
        return float(peer.ask(variant=entry.variant, runs=runs, seconds=seconds, frame=frame))


def within(factor: float, entries: list[Entry]) -> list[Entry]:
    """Those near the time to beat, fastest first. That is the fastest float's for float, and anyone's for int8."""
    ranked = sorted(entries, key=Entry.median)
    floats = [each for each in ranked if each.precision == "float"]
    if not floats:
        raise BenchError("no peer could run the network in float")
    to_beat = {"float": floats[0].median(), "int8": ranked[0].median()}
    return [each for each in ranked if each.median() <= factor * to_beat[each.precision]]


def trial(peers: Field, entries: list[Entry], frame: dict[str, Any] | None) -> list[Entry]:
    """Copies of the entries, timed briefly. All are dropped but the fastest variant of each finalist."""
    timed = [replace(each, ms=[peers.time(each, 1, TRIAL_SECONDS, frame)], dropped=True) for each in entries]
    for entry in within(NEAR, timed):
        entry.ms = [min(entry.median(), peers.time(entry, 1, TRIAL_SECONDS, frame))]
    finalists: dict[str, set[str]] = {precision: set() for precision in PRECISIONS}
    for entry in within(MARGIN, timed):
        if entry.program not in (programs := finalists[entry.precision]) and len(programs) < FINALISTS:
            programs.add(entry.program)
            entry.dropped = False
    return timed


def tercel_turn(tercel: Path, contest: Contest, entry: Entry, runs: int, from_frame: bool) -> None:
    case = contest.case
    model = exported(case) / ONNX if WORKLOADS[case.network].imported else config_of(case)
    flags = ["--int8"] if entry.precision == "int8" else []
    if from_frame:
        # OpenCV has no Radon transform.
        flags += ["--frame", "x".join(map(str, FRAME_SIZE)), "--set", 'input.radon="none"']
    report = bench_tercel(tercel, model, replace(case, runs=runs), *flags)
    if not report["precision"].startswith(entry.precision):
        raise BenchError(f"Tercel ran in {report['precision']}")
    contest.isa = report["isa"]
    entry.ms.append(report["median_ms"])


def final(
    case: Case, peers: Field, entries: list[Entry], frame: dict[str, Any] | None, tercel: Path, rounds: int
) -> Contest:
    ours = [Entry(TERCEL, precision) for precision in PRECISIONS]
    contest, rivals = Contest(case, entries + ours), [each for each in entries if not each.dropped and each.ms]
    runs = max(TURN_RUNS, round(1000 * TURN_SECONDS / min(map(Entry.median, rivals))))
    # A trial's winner is partly lucky, so its time does not count.
    for entry in rivals:
        entry.ms = []
    for _ in range(rounds):
        for entry in (each for each in ours if not each.failure):
            try:
                tercel_turn(tercel, contest, entry, runs, bool(frame))
            except BenchError as error:
                if entry.precision == "float":
                    raise
                entry.failure, entry.ms = " ".join(str(error).split("\n", 1)[-1].split()), []
        for entry in rivals:
            # The extra run warms the caches.
            entry.ms.append(peers.time(entry, runs + 1, 0, frame))
    return contest


def measure(case: Case, parts: list[str], tercel: Path, rounds: int) -> Iterator[tuple[str, Contest]]:
    """A contest for each of the parts "inference" and "frame" that is asked for."""
    with ExitStack() as stack:
        peers = Field(case, stack)
        failed = [each for each in peers.entries if each.failure]
        tried = trial(peers, [each for each in peers.entries if not each.failure], None)
        if "inference" in parts:
            yield "inference", final(case, peers, tried + failed, None, tercel, rounds)
        if "frame" in parts:
            config = json.loads(re.sub(r"^\s*//.*", "", config_of(case).read_text(), flags=re.MULTILINE))
            # The layout and the type of a peer's buffers can outweigh a small lead.
            near = enumerate(within(NEAR, tried))
            chosen = [each for place, each in near if place < 2 * FINALISTS or not each.dropped]
            yield "frame", final(case, peers, trial(peers, chosen, config), config, tercel, rounds)
