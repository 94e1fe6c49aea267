"""Cycles per byte on this machine, for the six use cases of Benadjila et al. (SAC 2013).

A shared machine's speed drifts, so the libraries take turns, and each figure is the best of many
short runs. Only ratios within one call of `measure_throughput` mean much.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from lwcgen.bench.jobs import Failure, run_jobs
from lwcgen.bench.x86.driver import Driver, build
from lwcgen.bench.x86.throughput import Throughput
from lwcgen.generator.progress import Progress
from lwcgen.toolchain.manifest import Manifest

__all__ = ["Throughput", "measure_throughput"]

PASSES = 15


def measure_throughput(
    libraries: Mapping[str, tuple[Path, Manifest]], flags: Sequence[str], say: Progress
) -> tuple[dict[str, Throughput], list[Failure]]:
    """`libraries` has the folder and the manifest of each, by the name to report it under."""
    with TemporaryDirectory(prefix="lwcgen-") as scratch:
        jobs: dict[str, Callable[[], tuple[Driver, str]]] = {
            name: partial(_checked, *library, flags, scratch) for name, library in libraries.items()
        }
        drivers, failures = run_jobs(jobs, lambda text: say(f"built for timing {text}"), 1)
        for _ in range(PASSES):
            for driver, _ in drivers.values():
                driver.run_pass()
    results = {name: _result(libraries[name][1], *each) for name, each in drivers.items()}
    return results, failures


def _checked(
    directory: Path, manifest: Manifest, flags: Sequence[str], scratch: str
) -> tuple[Driver, str]:
    driver = build(directory, manifest, flags, Path(mkdtemp(dir=scratch)))
    return driver, driver.check()


def _result(manifest: Manifest, driver: Driver, instruction_set: str) -> Throughput:
    figures: dict[str, dict[int, float]] = {}
    for (function, number), cycles in driver.best.items():
        figures.setdefault(function, {})[number] = cycles
    model = {
        function: manifest.predicted.cycles[function] / manifest.api.block_bytes
        for function in figures
        if f"{function} by the model" in manifest.choices
    }
    return Throughput(figures, model, instruction_set, PASSES)
