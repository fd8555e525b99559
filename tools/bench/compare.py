"""Times Tercel's training beside PyTorch's, and its inference beside ONNX Runtime's, on the CPU.

The programs take turns for several rounds, so that a machine whose speed drifts slows them all alike.
"""

import argparse
import json
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from contestants import (
    INFERENCE_MODES,
    ROOT,
    TRAINING_MODES,
    BenchError,
    Case,
    Mode,
    Peer,
    bench_tercel,
    core_peak,
    model_for,
)
from results import Result, efficiency, hardware, headline, markdown
from workloads import WORKLOADS

QUICK_MODES = ["contiguous+tcmalloc", "channels-last+tcmalloc"]
QUICK_RUNS = 2
# Thread pools spin for a while after their work, and would take a core from the next in turn.
SETTLE_SECONDS = 0.2


def choose_cases(networks: list[str], quick: bool, scale: float) -> dict[str, list[Case]]:
    return {
        "training": [
            Case(name, True, work.scaled(scale).batch, threads=2, runs=QUICK_RUNS if quick else work.runs, scale=scale)
            for name, work in WORKLOADS.items()
            if name in networks
        ],
        "inference": [
            Case(name, training=False, batch=1, threads=threads, runs=1000, scale=scale)
            for threads in (1, 2)
            for name in ("pmtd", "dronet")
            if name in networks and not quick
        ],
    }


def measure(case: Case, modes: list[Mode], tercel: Path, rounds: int, warm_up_runs: int) -> Result:
    result = Result(case)
    with ExitStack() as stack:
        model = stack.enter_context(model_for(case))
        # They start side by side, and nothing is timed until all are idle.
        peers = [stack.enter_context(closing(Peer(case, mode))) for mode in modes]
        for peer in peers:
            result.peer_version = peer.wait_until_ready()
        for turn in range(rounds):
            time.sleep(SETTLE_SECONDS)
            report = bench_tercel(tercel, model, case)
            result.isa, result.tercel_mb = report["isa"], report["peak_mb"]
            result.tercel_ms.append(report["median_ms"])
            if case.training:
                alone = replace(case, threads=1, runs=min(case.runs, 5))
                result.one_thread_ms.append(bench_tercel(tercel, model, alone)["median_ms"])
            for peer in peers:
                time.sleep(SETTLE_SECONDS)
                if turn == 0:
                    peer.median_ms(warm_up_runs)
                result.peer_ms.setdefault(peer.mode.name, []).append(peer.median_ms(case.runs))
        result.peer_mb = min(peer.peak_mb for peer in peers)
        steps = bench_tercel(tercel, model, replace(case, runs=1), "--profile")["profile"]
        result.multiply_adds = sum(step["macs"] for step in steps)
    return result


def parse_arguments() -> argparse.Namespace:
    mode_names = [mode.name for mode in TRAINING_MODES]
    parser = argparse.ArgumentParser(prog="tools/bench/run.sh", description=__doc__)
    parser.add_argument("--part", choices=["training", "inference"], help="time only this part")
    parser.add_argument("--network", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="time only these")
    parser.add_argument("--mode", nargs="+", choices=mode_names, help="train PyTorch only in these modes")
    parser.add_argument("--quick", action="store_true", help="only training: one short round, two eager modes")
    parser.add_argument("--scale", type=float, default=1, help="multiply image sides and divide batches by this")
    parser.add_argument("--rounds", type=int, help="turns for each program (default: 3, or 1 with --quick)")
    parser.add_argument("--tercel", type=Path, default=ROOT / "build/tercel", help="the program to time")
    parser.add_argument("--json", action="store_true", help="print every round's time as JSON, in place of tables")
    options = parser.parse_args()
    options.mode = options.mode or (QUICK_MODES if options.quick else mode_names)
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return options


def main() -> None:
    options = parse_arguments()
    modes = {"training": [mode for mode in TRAINING_MODES if mode.name in options.mode], "inference": INFERENCE_MODES}
    results: dict[str, list[Result]] = {}
    for part, cases in choose_cases(options.network, options.quick, options.scale).items():
        for case in cases if options.part in (None, part) else []:
            print(f"Timing {part}: {case.network}, threads: {case.threads}", file=sys.stderr)
            result = measure(case, modes[part], options.tercel, options.rounds, warm_up_runs=2 if options.quick else 3)
            results.setdefault(part, []).append(result)
    if not results:
        raise BenchError("nothing to time: inference covers only pmtd and dronet, and --quick leaves it out")

    if options.json:
        print(json.dumps({"hardware": hardware(), **results}, default=asdict))
    else:
        print(f"{hardware()}. Float32; medians over the rounds, of which there were {options.rounds}.")
        print(*(f"\n{markdown(part)}" for part in results.values()), sep="\n")
        if training := results.get("training"):
            print(f"{headline(training)}\n{efficiency(training, core_peak())}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
