"""Times Tercel on the CPU: its training beside PyTorch's, and its inference beside five runtimes'.

The programs take turns for several rounds, so that a machine whose speed drifts slows them all alike.
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import inference
import inference_tables
import training
from contestants import ROOT, BenchError, Case, core_peak
from results import Result, efficiency, hardware, headline, markdown
from workloads import INFERENCE, WORKLOADS

PARTS = ["training", "inference", "frame"]
QUICK_MODES = ["contiguous+tcmalloc", "channels-last+tcmalloc"]
QUICK_RUNS = 2


def time_training(options: argparse.Namespace) -> list[Result]:
    modes = [mode for mode in training.MODES if mode.name in options.mode]
    results = []
    for name, work in WORKLOADS.items():
        if name in options.network:
            print(f"Timing training: {name}", file=sys.stderr)
            runs, warm_up_runs = (QUICK_RUNS, 2) if options.quick else (work.runs, 3)
            case = Case(name, True, work.scaled(options.scale).batch, threads=2, runs=runs, scale=options.scale)
            results.append(training.measure(case, modes, options.tercel, options.rounds, warm_up_runs))
    return results


def time_inference(options: argparse.Namespace) -> dict[str, list[inference.Contest]]:
    contests: dict[str, list[inference.Contest]] = {}
    for name, scale in INFERENCE:
        # An imported network has no config to say how it sees a frame.
        possible = ["inference"] if WORKLOADS[name].imported else ["inference", "frame"]
        parts = [part for part in possible if part in options.part]
        for threads in options.threads if parts and name in options.network else []:
            print(f"Timing {' and '.join(parts)}: {name}, threads: {threads}", file=sys.stderr)
            case = Case(name, training=False, batch=1, threads=threads, scale=scale * options.scale)
            for part, contest in inference.measure(case, parts, options.tercel, options.rounds):
                contests.setdefault(part, []).append(contest)
    return contests


def parse_arguments() -> argparse.Namespace:
    mode_names = [mode.name for mode in training.MODES]
    parser = argparse.ArgumentParser(prog="tools/bench/run.sh", description=__doc__, allow_abbrev=False)
    parser.add_argument("--part", nargs="+", choices=PARTS, help="time only these parts")
    parser.add_argument("--network", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="time only these")
    parser.add_argument("--mode", nargs="+", choices=mode_names, help="train PyTorch only in these modes")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="for inference (default: 1 2)")
    parser.add_argument("--quick", action="store_true", help="only training: one short round, two eager modes")
    parser.add_argument("--scale", type=float, default=1, help="multiply image sides and divide batches by this")
    parser.add_argument("--rounds", type=int, help="turns for each program (default: 3, or 1 with --quick)")
    parser.add_argument("--tercel", type=Path, default=ROOT / "build/tercel", help="time this program, and build none")
    parser.add_argument("--json", action="store_true", help="print every round's time as JSON, in place of tables")
    options = parser.parse_args()
    if options.quick and options.part not in (None, ["training"]):
        parser.error("--quick times only training")
    options.part = options.part or (["training"] if options.quick else PARTS)
    options.mode = options.mode or (QUICK_MODES if options.quick else mode_names)
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    if min(options.rounds, *options.threads) < 1:
        parser.error("--rounds and --threads must be 1 or more")
    return options


def main() -> None:
    options = parse_arguments()
    results = time_training(options) if "training" in options.part else []
    contests = time_inference(options)
    if not results and not contests:
        raise BenchError(f"nothing to time: inference covers {', '.join(dict(INFERENCE))}; frame, those not imported")

    if options.json:
        parts = ({"training": results} if results else {}) | contests
        print(json.dumps({"hardware": hardware(), **parts}, default=asdict))
        return
    print(f"{hardware()}. Medians over the rounds, of which there were {options.rounds}.")
    if results:
        print(f"\n{markdown(results)}\n{headline(results)}\n{efficiency(results, core_peak())}")
    for part, group in contests.items():
        print(f"\n{inference_tables.markdown(part, group)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
