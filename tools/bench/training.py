"""Times one network's training in Tercel and in each of PyTorch's modes."""

import ctypes.util
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from contestants import BenchError, Case, Peer, bench_tercel, config_of, output_of
from results import Result
from workloads import WORKLOADS


@dataclass(frozen=True)
class Mode:
    name: str
    flags: tuple[str, ...] = ()
    tcmalloc: bool = False


MODES = [
    Mode("contiguous"),
    Mode("contiguous+tcmalloc", tcmalloc=True),
    Mode("channels-last", ("--channels-last",)),
    Mode("channels-last+tcmalloc", ("--channels-last",), tcmalloc=True),
    Mode("compiled+channels-last+tcmalloc", ("--channels-last", "--compile"), tcmalloc=True),
]


@contextmanager
def model_for(case: Case) -> Iterator[Path]:
    """The config or the ONNX file that Tercel is given."""
    if not WORKLOADS[case.network].imported:
        yield config_of(case)
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.onnx")
        script = str(Path(__file__).with_name("imported.py"))
        output_of([sys.executable, script, case.network, str(case.scale), str(file)])
        yield file


def with_tcmalloc() -> dict[str, str]:
    if library := ctypes.util.find_library("tcmalloc_minimal"):
        return {"LD_PRELOAD": library}
    raise BenchError("tcmalloc is missing, and PyTorch is fastest with it: install libtcmalloc-minimal4")


def start(case: Case, mode: Mode) -> Peer:
    arguments = ["peer.py", case.network, *mode.flags, "--batch", str(case.batch), "--scale", str(case.scale)]
    return Peer(
        f"PyTorch ({mode.name})", sys.executable, arguments, case.threads, with_tcmalloc() if mode.tcmalloc else {}
    )


def measure(case: Case, modes: list[Mode], tercel: Path, rounds: int, warm_up_runs: int) -> Result:
    result = Result(case)
    with ExitStack() as stack:
        model = stack.enter_context(model_for(case))
        # They start side by side, and nothing is timed until all are idle.
        peers = {mode.name: stack.enter_context(closing(start(case, mode))) for mode in modes}
        for peer in peers.values():
            result.peer_version = peer.answer()
        peaks = {}
        for turn in range(rounds):
            report = bench_tercel(tercel, model, case)
            result.isa, result.tercel_mb = report["isa"], report["peak_mb"]
            result.tercel_ms.append(report["median_ms"])
            alone = replace(case, threads=1, runs=min(case.runs, 5))
            result.one_thread_ms.append(bench_tercel(tercel, model, alone)["median_ms"])
            for name, peer in peers.items():
                if turn == 0:
                    peer.ask(runs=warm_up_runs)
                ms, peaks[name] = peer.ask(runs=case.runs)
                result.peer_ms.setdefault(name, []).append(ms)
        result.peer_mb = min(peaks.values())
        steps = bench_tercel(tercel, model, replace(case, runs=1), "--profile")["profile"]
        result.multiply_adds = sum(step["macs"] for step in steps)
    return result
