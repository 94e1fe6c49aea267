"""`lwcgen bench DIR...`."""

import argparse
import math
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lwcgen.cli import output
from lwcgen.cli.key import add_key_arguments, given_key
from lwcgen.dsl.errors import UsageError
from lwcgen.toolchain.platforms import ARCHES

SUMMARY = "measure cycles, flash and RAM on simulators, and rank ciphers"

Number = TypeVar("Number", int, float)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directories", metavar="DIR", type=Path, nargs="+", help="emitted code, or your own")
    add("--csv", metavar="FILE", help="write the results as CSV too; - for standard output")
    add("--scenario", type=int, choices=(0, 1, 2), action="append", help="default: all three")
    add(
        "--weights",
        metavar="FLASH,RAM,CYCLES",
        type=_triple(_weight),
        default=(1, 1, 1),
        help="in the figure of merit (default: 1,1,1)",
    )
    add_key_arguments(parser, "the key that was baked in, which is not recorded")
    add("--cflags", type=_words, default=(), help="more compiler flags, as in --cflags='-O3 -Iinc'")
    add("--jobs", metavar="N", type=_positive(int), help="processes (default: one for each core)")

    add = parser.add_argument_group("the estimate of energy").add_argument
    add("--voltage", metavar="V", type=_positive(float), default=3.0, help="default: 3")
    add("--current", metavar="MA", type=_positive(float), default=4.0, help="default: 4")
    add("--clock", metavar="MHZ", type=_positive(float), default=8.0, help="default: 8")

    add = parser.add_argument_group("code that lwcgen did not write").add_argument
    add("--arch", choices=ARCHES, help="the CPU to build it for; also moves portable code there")
    add("--mcu", help="an AVR part (default: atmega128)")
    add("--spec", help="a .lwc file or a bundled cipher, which gives the right answers")
    add("--instance", metavar="NAME", help="a member of the spec's family")
    add(
        "--sizes",
        metavar="BLOCK,KEY,KEYS",
        type=_triple(_positive(int)),
        help="in bytes, where no header declares them; KEYS is the expanded key",
    )


def run(arguments: argparse.Namespace) -> int:
    from lwcgen.bench.efficiency import Supply
    from lwcgen.bench.folders import Settings, measure_folders
    from lwcgen.bench.jobs import exit_status
    from lwcgen.bench.measurement import SCENARIOS
    from lwcgen.bench.ranking import Metrics
    from lwcgen.bench.report import Report
    from lwcgen.bench.text import as_text

    _check_combinations(arguments)
    scenarios = tuple(sorted(set(arguments.scenario or SCENARIOS)))
    given = {
        name: getattr(arguments, name) for name in ("arch", "mcu", "spec", "instance", "sizes")
    }
    settings = Settings(scenarios, given_key(arguments, 0), arguments.cflags, **given)
    with output.progress() as say:
        results, failures = measure_folders(arguments.directories, settings, say, arguments.jobs)
    supply = Supply(arguments.voltage, arguments.current, arguments.clock)
    report = Report(results, failures, scenarios, Metrics(*arguments.weights), supply)
    if arguments.csv == "-":
        print(report.as_csv(), end="")
    elif arguments.csv:
        Path(arguments.csv).write_text(report.as_csv())
    if arguments.json:
        output.print_json(report.as_document())
    elif results and arguments.csv != "-":
        print(as_text(report), flush=True)
    for failure in failures:
        print(f"lwcgen: error: {failure.name}: {failure.error}", file=sys.stderr)
    return exit_status(failures)


def _check_combinations(arguments: argparse.Namespace) -> None:
    if arguments.json and arguments.csv == "-":
        raise UsageError("--json and --csv - both want standard output; give --csv a file")
    if not any(arguments.weights):
        raise UsageError("--weights needs one that is more than 0")
    if arguments.mcu and arguments.arch != "avr":
        raise UsageError("--mcu goes with --arch avr")
    if arguments.instance and not arguments.spec:
        raise UsageError("--instance goes with --spec")


def _positive(kind: type[Number]) -> Callable[[str], Number]:
    def positive(text: str) -> Number:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"`{text}` is not a positive number")
        return kind(text)

    return positive


def _weight(text: str) -> float:
    return float(text) and _positive(float)(text)


def _triple(parse: Callable[[str], Number]) -> Callable[[str], tuple[Number, ...]]:
    def triple(text: str) -> tuple[Number, ...]:
        if text.count(",") != 2:
            raise argparse.ArgumentTypeError(f"`{text}` is not three numbers with commas between")
        return tuple(map(parse, text.split(",")))

    return triple


def _words(text: str) -> tuple[str, ...]:
    return tuple(shlex.split(text))
