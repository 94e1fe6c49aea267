"""The forms in which the API's functions take their arguments."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TypeVar

from lwcgen.dsl.errors import UsageError

Value = TypeVar("Value", bound=str | int)


def key_of(key: bytes | None) -> bytes | None:
    return None if key is None else memoryview(key).tobytes()


def flags_of(cflags: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(shlex.split(cflags) if isinstance(cflags, str) else cflags)


def values_of(given: Value | Iterable[Value]) -> Sequence[Value]:
    """One value or several. A range stays a range, since it may be too long to list."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return given if isinstance(given, Sequence) else list(given)


def workers_of(jobs: int | None) -> int | None:
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise UsageError(f"--jobs takes a positive integer, not `{jobs}`")
    return jobs


def silently(step: str) -> None:
    """The default for `progress`."""
