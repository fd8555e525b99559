"""The tables of the inference and frame parts."""

from statistics import geometric_mean

from conversions import version
from inference import TERCEL, Contest, Entry
from results import speed_up, table
from runtimes.catalogue import PRECISIONS, RUNTIMES
from workloads import FRAME_SIZE, WORKLOADS

PROGRAMS = [*(runtime.name for runtime in RUNTIMES), TERCEL]
TITLES = {"inference": "Inference", "frame": f"From a {FRAME_SIZE[0]}x{FRAME_SIZE[1]} frame"}
RATIOS = {"float": "Float over the fastest float", "int8": "int8 over the fastest of all"}


def label(contest: Contest) -> str:
    height, width = WORKLOADS[contest.case.network].scaled(contest.case.scale).image[-2:]
    return f"`{contest.case.network}` {width}x{height}"


def own(contest: Contest, program: str, precision: str) -> list[Entry]:
    return [each for each in contest.entries if (each.program, each.precision) == (program, precision)]


def fastest(entries: list[Entry]) -> Entry | None:
    return min((each for each in entries if each.ms), key=lambda each: (each.dropped, each.median()), default=None)


def cell(entries: list[Entry]) -> str:
    if best := fastest(entries):
        figure = f"{best.median():.{3 if best.median() < 1 else 2 if best.median() < 100 else 1}f}"
        return f"({figure})" if best.dropped else figure
    return "cannot" if entries else ""


def duel(contest: Contest, precision: str) -> tuple[Entry, Entry] | None:
    """The peer to beat, and Tercel."""
    peers = [each for each in contest.entries if each.program != TERCEL and each.precision in ("float", precision)]
    theirs, ours = fastest(peers), fastest(own(contest, TERCEL, precision))
    return (theirs, ours) if theirs and ours else None


def row(contest: Contest) -> list[str]:
    times = [cell(own(contest, program, precision)) for program in PROGRAMS for precision in PRECISIONS]
    duels = (duel(contest, precision) for precision in PRECISIONS)
    return [label(contest), *times, *(speed_up(pair[0].ms, pair[1].ms) if pair else "" for pair in duels)]


def summary(contests: list[Contest]) -> list[list[str]]:
    """A ratio that a network lacks leaves its column empty."""
    columns = [
        [pair[0].median() / pair[1].median() for contest in contests if (pair := duel(contest, precision))]
        for precision in PRECISIONS
    ]
    gap = [""] * (len(PROGRAMS) * len(PRECISIONS))
    return [
        [name, *gap, *(f"**{of(ratios):.2f}x**" if len(ratios) == len(contests) else "" for ratios in columns)]
        for name, of in ((f"Geometric mean of {len(contests)}", geometric_mean), ("Least", min))
    ]


def failures(contests: list[Contest]) -> list[str]:
    lines = (
        f"- {label(contest)}, {each.program} in {each.precision}{each.variant and f' ({each.variant})'}: {each.failure}"
        for contest in contests
        for each in contest.entries
        if each.failure
    )
    return list(dict.fromkeys(lines))


def markdown(part: str, contests: list[Contest]) -> str:
    """A table for each number of threads, with the imported networks apart."""
    groups: dict[tuple[bool, int], list[Contest]] = {}
    for contest in contests:
        groups.setdefault((WORKLOADS[contest.case.network].imported, contest.case.threads), []).append(contest)
    versions = [f"{runtime.name} {version(runtime.package)}" for runtime in RUNTIMES]
    if part == "frame":
        versions.append(f"each with OpenCV {version('opencv-python-headless')}")
    legend = "A time in parentheses is from the short trial alone."
    blocks = [f"Tercel with {contests[0].isa}, beside {', '.join(versions)}. {legend}"]
    columns = [f"{program}, {precision}" for program in PROGRAMS for precision in PRECISIONS]
    for (imported, threads), group in sorted(groups.items()):
        title = f"{TITLES[part]}{', imported' * imported}, ms, {threads} thread{'s' * (threads > 1)}"
        blocks.append(table([title, *columns, *RATIOS.values()], [*map(row, group), *summary(group)]))
    if lines := failures(contests):
        blocks.append("\n".join(["What could not run:", "", *lines]))
    return "\n\n".join(blocks)
