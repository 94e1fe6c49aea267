"""Files that are slow to make, kept under the hash of everything that went into them."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from lwcgen.dsl.errors import LwcgenError


def cache_directory() -> Path:
    if chosen := os.environ.get("LWCGEN_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lwcgen")


def entry_path(kind: str, recipe: Iterable[str | bytes]) -> Path:
    digest = hashlib.sha256()
    for part in recipe:
        digest.update(hashlib.sha256(os.fsencode(part)).digest())
    return cache_directory() / kind / digest.hexdigest()


def store(path: Path, contents: bytes, mode: int = 0o600) -> None:
    """An entry appears whole or not at all, so processes may race to make the same one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as partial:
            partial.write(contents)
        os.chmod(partial.name, mode)
        os.replace(partial.name, path)
    except OSError as error:
        raise LwcgenError(
            f"cannot write the cache in {cache_directory()}: {error.strerror}; "
            "set LWCGEN_CACHE to a folder that can be written"
        ) from error


def cached(
    kind: str, recipe: Iterable[str | bytes], make: Callable[[], bytes], mode: int = 0o600
) -> Path:
    path = entry_path(kind, recipe)
    if not os.path.isfile(path):
        store(path, make(), mode)
    return path
