"""Tests and proves each library in a folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.dsl.sources import from_file
from lwcgen.toolchain.manifest import Manifest, digest, read_manifests
from lwcgen.toolchain.platforms import ARCHES
from lwcgen.toolchain.simulator import Simulator
from lwcgen.verify.library import Library, build_library
from lwcgen.verify.limits import DEFAULT_TIMEOUT, Deadline
from lwcgen.verify.proof import Proof, prove
from lwcgen.verify.report import Report
from lwcgen.verify.rig import Rig
from lwcgen.verify.testing import Tests, run_tests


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
    reports = []
    for manifest in manifests:
        if manifest.target.arch in ARCHES:
            progress(f"building, testing and proving {manifest.prefix}")
            deadline = Deadline(timeout)
            library = build_library(directory, manifest, key, flags)
            reports.append(_verify(directory, library, deadline))
        else:
            reason = f"there is no model of {manifest.target.arch} to prove it on"
            reports.append(Report(manifest, None, Proof(reason=reason), Tests(), []))
    return reports


def _verify(directory: Path, library: Library, deadline: Deadline) -> Report:
    with Simulator(library.image, cycle_limit=_cycle_limit(library.manifest)) as simulator:
        tests = run_tests(Rig(library, simulator), deadline)
        proof = prove(library, simulator, deadline)
    return Report(library.manifest, library, proof, tests, list(_notes(directory, library)))


def _cycle_limit(manifest: Manifest) -> int:
    """Ample for the self-test, yet soon reached by a loop that never ends."""
    return 1_000_000 + 40 * sum(manifest.predicted.cycles.values())


def _notes(directory: Path, library: Library) -> Iterator[str]:
    manifest = library.manifest
    for name, recorded in manifest.files.items():
        if digest((directory / name).read_bytes()) != recorded:
            yield f"{name} was edited after it was generated; the file on disk was checked"
    spec = manifest.spec
    if spec.path and (path := directory / spec.path).is_file():
        try:
            changed = from_file(path).text != library.cipher.source.text
        except LwcgenError:
            changed = True
        if changed:
            yield f"{spec.path} has changed; the spec recorded in {manifest.file_name} was used"
