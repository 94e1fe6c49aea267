"""Replaces one prefix's files in a folder, as a whole or not at all, and touches no other."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import get_args

from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.generator.emit.applicability import Package
from lwcgen.generator.emit.description import signature
from lwcgen.toolchain.manifest import ManifestError, read_manifest

# How the names of generated files end. Without a manifest, these are known by their signature.
_ENDINGS = (
    ".h",
    ".S",
    ".ll",
    ".o",
    "_core.c",
    "_modes.c",
    "_batches.c",
    "_wipe.c",
    "_selftest.c",
    ".v",
    "_tb.v",
)


def check_usable(directory: Path) -> None:
    """Fails early, before a search, for a folder that could not be written."""
    existing = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"cannot write to {directory}: {existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise LwcgenError(f"cannot write to {directory}: no permission for {existing}")


def replace(directory: Path, prefix: str, files: Mapping[str, bytes]) -> None:
    try:
        old = generated_names(directory, prefix)
        # Where a manifest was lost, its files are known by their signature.
        old += [name for name in files if name not in old and _is_signed(directory / name, prefix)]
        for name in files:
            if name not in old and os.path.lexists(directory / name):
                raise LwcgenError(
                    f"{directory / name} is in the way, and lwcgen did not write it; "
                    "move it, or choose another --prefix or -o"
                )
        # A file that stays the same is left alone, so that `make` has nothing to do for it.
        same = {name for name in old if (directory / name).read_bytes() == files.get(name)}
        directory.mkdir(parents=True, exist_ok=True)
        changed = {name: contents for name, contents in files.items() if name not in same}
        _exchange(directory, [name for name in old if name not in same], changed)
    except OSError as error:
        raise LwcgenError(f"cannot write to {directory}: {error.strerror or error}") from error


def generated_names(directory: Path, prefix: str) -> list[str]:
    """The files that earlier runs with this prefix left."""
    names = [prefix + ending for ending in _ENDINGS]
    ours = [name for name in names if _is_signed(directory / name, prefix)]
    record = directory / f"{prefix}.json"
    if record.is_file():
        try:
            if manifest := read_manifest(record):
                ours += [*(name for name in manifest.files if name.startswith(prefix)), record.name]
                ours += [name for name in manifest.packages if _is_in_package(name, prefix)]
        except ManifestError:
            ours.append(record.name)
    return [name for name in dict.fromkeys(ours) if (directory / name).is_file()]


def _is_in_package(name: str, prefix: str) -> bool:
    kind, *rest = name.split("/")
    return kind in get_args(Package) and rest[:1] == [prefix] and ".." not in rest


def _is_signed(path: Path, prefix: str) -> bool:
    return path.is_file() and f" {signature(prefix)}".encode() in path.read_bytes()


def _exchange(directory: Path, old: list[str], new: Mapping[str, bytes]) -> None:
    """Writes everything aside first; then only renames are left, and those can be undone."""
    stage = Path(tempfile.mkdtemp(prefix=".lwcgen-", dir=directory))
    try:
        moves = [(directory / name, stage / f"{number}.old") for number, name in enumerate(old)]
        for number, (name, contents) in enumerate(new.items()):
            (stage / f"{number}.new").write_bytes(contents)
            moves.append((stage / f"{number}.new", directory / name))
        with ExitStack() as undo:
            for source, destination in moves:
                destination.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(_move_back, source, destination)
                source.rename(destination)
            undo.pop_all()
    finally:
        shutil.rmtree(stage)
        _remove_empty_folders(directory, [*old, *new])


def _remove_empty_folders(directory: Path, names: list[str]) -> None:
    folders = {folder for name in names for folder in Path(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            (directory / folder).rmdir()


def _move_back(source: Path, destination: Path) -> None:
    if not os.path.lexists(source):
        destination.rename(source)
