"""Times Tercel's training beside PyTorch's, and its inference beside ONNX Runtime's, on the CPU.

The programs take turns for several rounds, so that a machine whose speed drifts slows them all alike.
"""

import argparse
import json
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from contestants import INFERENCE_MODES, ROOT, TRAINING_MODES, BenchError, Case, Peer, bench_tercel
from results import TITLES, Result, hardware, markdown

PARTS = {
    "training": [
        Case("pmtd", training=True, batch=128, threads=2, runs=5),
        Case("dronet", training=True, batch=32, threads=2, runs=15),
    ],
    "inference": [
        Case(network, training=False, batch=1, threads=threads, runs=1000) for threads in (1, 2) for network in TITLES
    ],
}
# Thread pools spin for a while after their work, and would take a core from the next in turn.
SETTLE_SECONDS = 0.2


def measure(case: Case, tercel: Path, rounds: int) -> Result:
    # A first run, which does not count, finds any fault before the peers' slow start.
    result = Result(case, isa=bench_tercel(tercel, case)["isa"])
    with ExitStack() as stack:
        modes = TRAINING_MODES if case.training else INFERENCE_MODES
        peers = [stack.enter_context(closing(Peer(case, mode))) for mode in modes]
        result.peer_version = peers[0].version
        for _ in range(rounds):
            time.sleep(SETTLE_SECONDS)
            result.tercel_ms.append(bench_tercel(tercel, case)["median_ms"])
            for peer in peers:
                time.sleep(SETTLE_SECONDS)
                result.peer_ms.setdefault(peer.mode.name, []).append(peer.median_ms())
    return result


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run.sh", description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="time only this part")
    parser.add_argument("--network", choices=TITLES, help="time only this network")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each program (default: %(default)s)")
    parser.add_argument("--tercel", type=Path, default=ROOT / "build/tercel", help="the program to time")
    parser.add_argument("--json", action="store_true", help="print every round's time as JSON, in place of tables")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")

    results: dict[str, list[Result]] = {}
    for part, cases in PARTS.items():
        for case in cases:
            if options.part in (None, part) and options.network in (None, case.network):
                print(f"Timing {part}: {TITLES[case.network]}, threads: {case.threads}", file=sys.stderr)
                results.setdefault(part, []).append(measure(case, options.tercel, options.rounds))

    if options.json:
        print(json.dumps({"hardware": hardware(), **results}, default=asdict))
    else:
        print(f"{hardware()}. Float32; the median over {options.rounds} rounds.")
        print(*(f"\n{markdown(part)}" for part in results.values()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
