"""Linear algebra over GF(2), with vectors as the bits of integers."""

from collections.abc import Iterator, Sequence


def set_bits(vector: int) -> Iterator[int]:
    """The positions of the ones, highest first."""
    while vector:
        top = vector.bit_length() - 1
        yield top
        vector ^= 1 << top


def combine(selection: int, vectors: Sequence[int]) -> int:
    """The XOR of `vectors[i]` over the set bits `i` of `selection`."""
    total = 0
    for position in set_bits(selection):
        total ^= vectors[position]
    return total


class Span:
    """A growing list of independent vectors, and the coordinates of others over them."""

    def __init__(self) -> None:
        self.basis: list[int] = []
        self._rows: dict[int, tuple[int, int]] = {}  # by length: a vector and its coordinates

    def find(self, vector: int) -> int | None:
        """The selection of `basis` that adds up to `vector`, if there is one."""
        rest, coordinates = self._eliminate(vector)
        return None if rest else coordinates

    def include(self, vector: int) -> int:
        """Like `find`, but a vector outside the span joins the basis."""
        rest, coordinates = self._eliminate(vector)
        if not rest:
            return coordinates
        own = 1 << len(self.basis)
        self.basis.append(vector)
        self._rows[rest.bit_length()] = (rest, coordinates | own)
        return own

    def _eliminate(self, vector: int) -> tuple[int, int]:
        coordinates = 0
        while row := self._rows.get(vector.bit_length()):
            vector ^= row[0]
            coordinates ^= row[1]
        return vector, coordinates


def merge_overlapping(masks: Sequence[int]) -> list[int]:
    """The finest disjoint masks such that each non-zero one of `masks` lies within one."""
    groups: list[int] = []
    for mask in dict.fromkeys(filter(None, masks)):
        merged = mask | sum(group for group in groups if group & mask)
        groups = [group for group in groups if not group & mask]
        groups.append(merged)
    return groups
