"""Generates and proves every bundled instance, and prints the verdicts, times and memory.

Variants and verdicts are kept by content, so a run that was stopped goes on where it was.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import median
from typing import Any

from lwcgen.bench.generation import Generated, generated
from lwcgen.bench.jobs import exit_status, run_jobs
from lwcgen.bench.memo import remembered
from lwcgen.bench.scoreboard import complain, say
from lwcgen.bench.tables import Cell, text_table
from lwcgen.dsl import bundled, load
from lwcgen.dsl.errors import LwcgenError
from lwcgen.generator.options import Options
from lwcgen.toolchain.platforms import MICROCONTROLLERS, platform_for
from lwcgen.verify.limits import DEFAULT_TIMEOUT

VERDICTS = ("PROVED", "UNKNOWN", "COUNTEREXAMPLE")
_HEADS = ("language", "CPU", *VERDICTS, "median s", "worst s", "peak MB", "slowest")
_LEAST_PROVED = {"asm": 1.0, "c": 0.9}
_PROVER = ("dsl", "toolchain", "verify")
# Linux starts a child's peak memory at its parent's, so a small process stands between the two.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print()
print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""


@dataclass(frozen=True, slots=True)
class Verified:
    verdict: str
    reason: str
    milliseconds: int  # of CPU time, with the compilers and the simulator
    peak_kilobytes: int


def main(words: list[str]) -> int:
    arguments = _parser().parse_args(words)
    cases = list(product(arguments.lang, arguments.arch, arguments.instance, arguments.profile))
    random.Random(0).shuffle(cases)  # so that the start of a run is a fair sample
    jobs = {
        " ".join(case): partial(_verified, *case, arguments.timeout)
        for case in cases[: arguments.sample]
    }
    results, failures = run_jobs(jobs, say, arguments.jobs)
    for name, result in sorted(results.items()):
        if result.verdict != "PROVED":
            print(f"{name}: {result.verdict}: {result.reason}")
    rows = [
        _row(lang, arch or "all", chosen)
        for lang in arguments.lang
        for arch in (*arguments.arch, "")
        if (chosen := _among(results, f"{lang} {arch}"))
    ]
    print(text_table(_HEADS, rows))
    complain(failures)
    return exit_status(failures) or int(not all(_meets_goal(results, n) for n in arguments.lang))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lwcgen.bench.proofs", description=__doc__)
    instances = [instance for family in bundled().values() for instance in family]
    for name, choices, default in (
        ("instance", instances, instances),
        ("arch", MICROCONTROLLERS, ("avr", "msp430", "cortex-m3")),
        ("profile", ("speed", "size", "balanced"), ("speed", "size")),
        ("lang", tuple(_LEAST_PROVED), tuple(_LEAST_PROVED)),
    ):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=default)
    parser.add_argument("--sample", type=int, metavar="N", help="only N of them, drawn at random")
    parser.add_argument("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    return parser


def _verified(lang: Any, arch: str, instance: str, profile: Any, timeout: float) -> Verified:
    variant = generated(load(instance), Options(arch=arch, lang=lang, profile=profile))
    compiler = platform_for(arch).compiler
    recipe = [*variant.files.values(), compiler.version(), str(timeout)]
    return remembered(Verified, recipe, partial(_verify, variant, timeout), _PROVER)


def _verify(variant: Generated, timeout: float) -> Verified:
    """In a process of its own, whose time and memory are those of the user's command."""
    with variant.on_disk() as folder:
        command = [sys.executable, "-Pm", "lwcgen", "verify", str(folder), f"--timeout={timeout}"]
        metered = [sys.executable, "-Pc", _METER, *command, "--json"]
        done = subprocess.run(metered, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    printed, _, usage = done.stdout.rstrip().rpartition("\n")
    try:
        (report,) = json.loads(printed[printed.index("{") :])["libraries"]
    except (ValueError, KeyError):
        raise LwcgenError(printed.strip()) from None
    user, system, kilobytes = map(float, usage.split())
    milliseconds = round(1000 * (user + system))
    return Verified(report["verdict"], report["reason"] or "", milliseconds, round(kilobytes))


def _among(results: Mapping[str, Verified], start: str) -> dict[str, Verified]:
    return {name: result for name, result in results.items() if name.startswith(start)}


def _row(lang: str, arch: str, results: Mapping[str, Verified]) -> list[Cell]:
    counts = Counter(result.verdict for result in results.values())
    seconds = {name: result.milliseconds / 1000 for name, result in results.items()}
    slowest = max(seconds, key=seconds.__getitem__)
    megabytes = max(result.peak_kilobytes for result in results.values()) // 1024
    costs = (median(seconds.values()), seconds[slowest], megabytes)
    return [lang, arch, *(counts[verdict] for verdict in VERDICTS), *costs, slowest]


def _meets_goal(results: Mapping[str, Verified], lang: str) -> bool:
    counts = Counter(result.verdict for result in _among(results, f"{lang} ").values())
    return not counts["COUNTEREXAMPLE"] and counts["PROVED"] >= _LEAST_PROVED[lang] * counts.total()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
