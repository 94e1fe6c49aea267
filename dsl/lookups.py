"""Facts about tables, which both running a spec and inverting it need."""

from collections.abc import Sequence


def inverse_name(name: str) -> str:
    return name[len("inverse(") : -1] if name.startswith("inverse(") else f"inverse({name})"


def inverse_table(table: Sequence[int]) -> list[int]:
    """The inverse of a permutation of `range(len(table))`."""
    return sorted(range(len(table)), key=table.__getitem__)


def first_repeat(table: Sequence[int]) -> tuple[int, int] | None:
    """The first two indices that hold the same entry."""
    seen: dict[int, int] = {}
    for index, entry in enumerate(table):
        if seen.setdefault(entry, index) != index:
            return seen[entry], index
    return None
