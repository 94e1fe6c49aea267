"""Results that are kept between runs, by the content of all that they depend on."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

from lwcgen.toolchain.cache import entry_path, store
from lwcgen.toolchain.documents import decode

PACKAGES = ("bench", "dsl", "generator", "templates", "toolchain")

Record = TypeVar("Record")


def remembered(
    kind: type[Record], recipe: Iterable[str | bytes], make: Callable[[], Record]
) -> Record:
    """`make()`, a dataclass, unless this lwcgen has made it from the same recipe before."""
    path = entry_path(kind.__name__.lower(), [_own_source(), *recipe])
    try:
        return decode(kind, json.loads(path.read_bytes()))
    except (OSError, ValueError):
        record = make()
    store(path, json.dumps(asdict(cast(Any, record))).encode())
    return record


@cache
def _own_source() -> bytes:
    """A version number would not tell one state of a checkout from the next."""
    digest = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted(Path(str(files(f"lwcgen.{package}"))).rglob("*.*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + path.read_bytes())
    return digest.digest()
