"""Tests and proves each library in a folder."""

import platform
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.dsl.sources import from_file
from lwcgen.toolchain.build import compile_sources
from lwcgen.toolchain.manifest import Manifest, digest, read_manifests
from lwcgen.toolchain.simulator import Simulator
from lwcgen.verify.hardware import simulate_core
from lwcgen.verify.library import Library, Route, build_library
from lwcgen.verify.limits import DEFAULT_TIMEOUT, Deadline, UndecidedError
from lwcgen.verify.proof import Proof, Verdict, prove
from lwcgen.verify.report import Report
from lwcgen.verify.rig import Counterexample, Rig, Run
from lwcgen.verify.testing import Tests, run_tests
from lwcgen.verify.x86.native import run_natively
from lwcgen.verify.x86.rig import NativeRig
from lwcgen.verify.x86.testing import sweep_counts

_SANITIZER = ("-fsanitize=address",)


def verify_folder(
    directory: Path,
    key: bytes | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Callable[[str], None] = lambda step: None,
    prefix: str | None = None,
    flags: Sequence[str] = (),
) -> list[Report]:
    """One report for each library, or for the one with `prefix`. Each has `timeout` seconds."""
    manifests = [found for found in read_manifests(directory) if prefix in (None, found.prefix)]
    if key is not None and not any(manifest.api.baked_key for manifest in manifests):
        raise UsageError(f"no code in {directory} has a baked key; leave out --key")
    if flags and all(manifest.core for manifest in manifests):
        raise UsageError(f"{directory} has nothing for a C compiler; leave out --cflags")
    reports = []
    for manifest in manifests:
        notes = list(_notes(directory, manifest))
        if manifest.core:
            progress(f"simulating {manifest.prefix}")
            notes.insert(0, "a Verilog core is tested, not proved")
            tests = _test_core(directory, manifest)
            reports.append(Report(manifest, None, Proof(Verdict.TESTED), tests, notes))
        elif manifest.target.arch == "x86-64" and platform.machine() != "x86_64":
            proof = Proof(reason="code for x86-64 is built and tested on such a machine alone")
            reports.append(Report(manifest, None, proof, Tests(), notes))
        else:
            progress(f"building, testing and proving {manifest.prefix}")
            deadline = Deadline(timeout)
            library = build_library(directory, manifest, key, flags)
            check = _check_natively if library.levels else _check_on_simulator
            reports.append(Report(manifest, library, *check(library, deadline), notes))
    return reports


def _check_on_simulator(library: Library, deadline: Deadline) -> tuple[Proof, Tests]:
    # Ample for the self-test, yet soon reached by a loop that never ends.
    limit = 1_000_000 + 40 * sum(library.manifest.predicted.cycles.values())
    with Simulator(library.image, cycle_limit=limit) as simulator:
        rig = Rig(library, simulator)
        tests = run_tests(rig, deadline)
        return prove(rig, deadline), tests


def _check_natively(library: Library, deadline: Deadline) -> tuple[Proof, Tests]:
    with run_natively(library.objects) as native:
        rig = NativeRig(library, native)
        tests = run_tests(rig, deadline)
        proof = prove(rig, deadline)
    if not tests.failure and proof.verdict is not Verdict.COUNTEREXAMPLE:
        flags = [*library.flags, *_SANITIZER]
        objects = compile_sources(library.sources, library.image.platform, flags)
        with run_natively(objects, _SANITIZER) as native:
            try:
                sweep_counts(NativeRig(library, native), tests, deadline)
            except UndecidedError as error:
                proof = Proof(reason=proof.reason or str(error))
    return proof, tests


def _test_core(directory: Path, manifest: Manifest) -> Tests:
    simulation = simulate_core(directory, manifest)
    tests = Tests(f"in {simulation.simulator}", simulation.runs, simulation.failure)
    if case := simulation.case:
        run = Run(case.key, case.plain, 0, case.cipher, error=simulation.failure)
        if simulation.result and set(simulation.result) <= set("0123456789abcdef"):
            run = Run(case.key, case.plain, 0, case.cipher, bytes.fromhex(simulation.result))
        tests.counterexample = Counterexample(Route(None, None, "encrypt"), [run])
    return tests


def _notes(directory: Path, manifest: Manifest) -> Iterator[str]:
    for name, recorded in manifest.files.items():
        if not (directory / name).is_file():
            raise LwcgenError(f"{directory / name} is missing; restore it, or generate again")
        if digest((directory / name).read_bytes()) != recorded:
            yield f"{name} was edited after it was generated; the file on disk was checked"
    spec = manifest.spec
    if spec.path and (path := directory / spec.path).is_file():
        try:
            changed = from_file(path).text != spec.text
        except LwcgenError:
            changed = True
        if changed:
            yield f"{spec.path} has changed; the spec recorded in {manifest.file_name} was used"
