"""Results that are kept between runs, by the content of all that they depend on."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from lwcgen.toolchain.cache import entry_path, store
from lwcgen.toolchain.documents import decode

PACKAGES = ("bench", "dsl", "generator", "templates", "toolchain")

Record = TypeVar("Record")


def remembered(
    kind: type[Record], recipe: Iterable[str | bytes], make: Callable[[], Record]
) -> Record:
    """`make()`, a dataclass, unless this lwcgen has made it from the same recipe before."""
    recipe = list(recipe)
    record = recall(kind, recipe)
    if record is None:
        record = make()
        remember(record, recipe)
    return record


def recall(kind: type[Record], recipe: Iterable[str | bytes]) -> Record | None:
    """A damaged entry counts as none."""
    try:
        return decode(kind, json.loads(_path(kind, recipe).read_bytes()))
    except (OSError, ValueError):
        return None


def remember(record: Any, recipe: Iterable[str | bytes]) -> None:
    store(_path(type(record), recipe), json.dumps(asdict(record)).encode())


def _path(kind: type, recipe: Iterable[str | bytes]) -> Path:
    return entry_path(kind.__name__.lower(), [own_source(), *recipe])


@cache
def own_source() -> bytes:
    """A version number would not tell one state of a checkout from the next."""
    digest = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted(Path(str(files(f"lwcgen.{package}"))).rglob("*.*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + path.read_bytes())
    return digest.digest()
