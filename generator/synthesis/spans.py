"""Linear algebra over GF(2), on integers as vectors."""

from __future__ import annotations

from collections.abc import Iterable


class Span:
    """The sums of some non-negative vectors. Each has a label, and labels add up as they do."""

    def __init__(self, vectors: Iterable[int] = ()) -> None:
        """Labels vector number `i` with bit `i`."""
        self._basis: list[tuple[int, int]] = []
        for index, vector in enumerate(vectors):
            self.add(vector, 1 << index)

    def add(self, vector: int, label: int) -> bool:
        """Whether the vector is new; if not, nothing changes."""
        vector, known = self._reduce(vector)
        if vector:
            self._basis.append((vector, label ^ known))
        return bool(vector)

    def __contains__(self, vector: int) -> bool:
        return not self._reduce(vector)[0]

    def __getitem__(self, vector: int) -> int:
        """The label of a vector in the span."""
        rest, label = self._reduce(vector)
        if rest:
            raise KeyError(vector)
        return label

    def _reduce(self, vector: int) -> tuple[int, int]:
        label = 0
        for known, known_label in self._basis:
            if vector ^ known < vector:
                vector ^= known
                label ^= known_label
        return vector, label
