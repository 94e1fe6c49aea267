"""Prints every ratio of generated code to the hand-written records, worst first."""

import argparse
import csv
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from lwcgen.bench.jobs import Failure, exit_status, run_jobs
from lwcgen.bench.records import points
from lwcgen.bench.scores import (
    BUNDLED,
    METRICS,
    MOST_KEYS_BYTES,
    POINT_TOLERANCE,
    Entry,
    Field,
    Figures,
    Score,
    entries,
    figures_of,
    point_ratio,
    scores_of,
    standings,
)
from lwcgen.bench.tables import Cell, text_table
from lwcgen.dsl.errors import UsageError

STANDING_HEADS = ("CPU", "figure", "records", "mean", "goal", "worst", "limit", "met")


def main(words: list[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(words)
    if arguments.specs and not (arguments.specs / "records.csv").is_file():
        parser.error(f"{arguments.specs} has no records.csv")
    if arguments.specs and arguments.budgets:
        parser.error("--budgets is for the bundled ciphers")
    try:
        chosen = entries(Field(arguments.specs))
    except UsageError as error:
        parser.error(str(error))
    for name in Entry._fields:
        known = list(dict.fromkeys(getattr(entry, name) for entry in chosen))
        wanted = getattr(arguments, name) or known
        if not set(wanted) <= set(known):
            parser.error(f"--{name} takes {', '.join(known)}")
        chosen = [entry for entry in chosen if getattr(entry, name) in wanted]
    failures = (_against_points if arguments.budgets else _against_records)(chosen, arguments)
    complain(failures)
    return exit_status(failures)


def say(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def complain(failures: list[Failure]) -> None:
    for failure in failures:
        say(f"{failure.name}: {failure.error}")


def standing_rows(scores: Iterable[Score], field: Field = BUNDLED) -> list[list[Cell]]:
    return [
        [s.arch, s.goal.title, s.records, s.mean, s.goal.mean, s.worst, s.goal.worst, _yes(s.met)]
        for s in standings(scores, field)
    ]


def read_saved(path: Path) -> dict[tuple[str, ...], int]:
    """What `--save` wrote, by instance, arch, profile and metric."""
    _, *rows = csv.reader(path.read_text().splitlines())
    return {tuple(key): int(value) for *key, value in rows}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lwcgen.bench.scoreboard", description=__doc__)
    for name in Entry._fields:
        parser.add_argument(f"--{name}", nargs="+", help="default: all that have records")
    parser.add_argument(
        "--specs", type=Path, metavar="DIR", help="score its specs against its records.csv instead"
    )
    parser.add_argument("--quick", action="store_true", help="trust the predictions; build nothing")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--save", type=Path, metavar="FILE", help="write our figures as CSV")
    action.add_argument(
        "--budgets",
        action="store_true",
        help="instead, give AVR the flash of each published point, and compare cycles",
    )
    return parser


def _against_records(chosen: list[Entry], arguments: argparse.Namespace) -> list[Failure]:
    field = Field(arguments.specs)
    jobs = {
        str(entry): partial(figures_of, entry, arguments.quick, field=field) for entry in chosen
    }
    results, failures = run_jobs(jobs, say, arguments.jobs)
    figures = {entry: results[str(entry)] for entry in chosen if str(entry) in results}
    scores = [score for entry in figures for score in scores_of(entry, figures[entry], field)]
    rows: list[list[Cell]] = [
        [ours / best.value, best.instance, best.arch, best.metric, ours, best.value, best.holder]
        for best, ours in sorted(scores, key=lambda score: -score.ratio)
    ]
    print(text_table(("ratio", "instance", "CPU", "figure", "ours", "record", "holder"), rows))
    print(f"\n{text_table(STANDING_HEADS, standing_rows(scores, field))}")
    for entry, found in figures.items():
        if found.buys_speed_with_memory:
            print(
                f"{entry}: {found.keys_bytes} bytes of expanded key (limit {MOST_KEYS_BYTES}) "
                f"and {found.static_ram_bytes} of static RAM (limit 0)"
            )
    if arguments.save and not failures:
        _save(arguments.save, figures)
    return failures


def _against_points(chosen: list[Entry], arguments: argparse.Namespace) -> list[Failure]:
    instances = {entry.instance for entry in chosen}
    jobs = {
        f"{point.instance} in {point.flash} bytes ({point.cycles} cycles, {point.ram} of RAM)": (
            partial(point_ratio, point, arguments.quick)
        )
        for point in points()
        if (point.arch, point.scenario) == ("avr", 0) and point.instance in instances
    }
    ratios, failures = run_jobs(jobs, say, arguments.jobs)
    worst_first = sorted(ratios, key=lambda name: -ratios[name])
    print(text_table(("ratio", "point"), [[ratios[name], name] for name in worst_first]))
    matched = sum(ratio <= POINT_TOLERANCE for ratio in ratios.values())
    print(
        f"\nNo slower than {matched} of {len(jobs)} points ({matched / len(jobs):.0%}; goal 85%)."
    )
    return failures


def _save(path: Path, figures: Mapping[Entry, Figures]) -> None:
    """Rows of the entries that were not chosen stay as they are."""
    saved = read_saved(path) if path.exists() else {}
    for entry, found in figures.items():
        saved |= {(*entry, name): found.metric(name) for name in METRICS[entry.profile]}
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*Entry._fields, "metric", "value"])
        writer.writerows([*key, value] for key, value in sorted(saved.items()))


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
