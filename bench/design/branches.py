"""Branch numbers: the fewest active cells that a matrix's input and output can have together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from math import comb
from operator import xor

from lwcgen.dsl import Cipher, gf2
from lwcgen.dsl.tracing.layers import Matrix

_MOST_SUMS = 1_000_000  # of a binary matrix's columns
_MOST_VECTORS = 4_000_000  # in all the sets of cells whose rank is taken


@dataclass(frozen=True, slots=True)
class BranchNumber:
    """The bounds differ only for a matrix that is too large to search to the end."""

    at_least: int
    at_most: int

    def __str__(self) -> str:
        exact = self.at_least == self.at_most
        return str(self.at_least) if exact else f"{self.at_least} to {self.at_most}"


@dataclass(frozen=True, slots=True)
class MatrixMetrics:
    name: str
    rows: int
    columns: int
    field_bits: int  # 1 for a matrix of zeros and ones
    differential: BranchNumber
    linear: BranchNumber

    def __str__(self) -> str:
        field = "GF(2)" if self.field_bits == 1 else f"GF(2^{self.field_bits})"
        is_mds = self.differential.at_least == self.rows + 1
        return (
            f"{self.rows} x {self.columns} over {field}, branch number {self.differential} "
            f"(differential) and {self.linear} (linear){', MDS' * is_mds}"
        )


def matrices_of(cipher: Cipher) -> tuple[MatrixMetrics, ...]:
    return tuple(_metrics(layer) for layer in cipher.layers if isinstance(layer, Matrix))


def _metrics(matrix: Matrix) -> MatrixMetrics:
    bits = max(matrix.degree, 1)
    transposed = gf2.transpose(matrix.images, matrix.rows * bits)
    differential = branch_number(matrix.images, matrix.rows, bits)
    linear = branch_number(transposed, matrix.columns, bits)
    return MatrixMetrics(matrix.name, matrix.rows, matrix.columns, bits, differential, linear)


def branch_number(images: Sequence[int], rows: int, cell_bits: int) -> BranchNumber:
    """Of the map with these images of its input bits, which gives `rows` cells."""
    return _by_weight(images, rows) if cell_bits == 1 else _by_rank(images, rows, cell_bits)


def _by_weight(images: Sequence[int], rows: int) -> BranchNumber:
    """Tries ever heavier inputs, and outputs too if there is an inverse."""
    inverse = gf2.invert(images) if len(images) == rows else None
    sides = [images, inverse] if inverse else [images]
    least = rows + 1
    for weight in range(1, len(images) + 1):
        untried = weight * len(sides)  # no pair that is left weighs less
        if untried >= least:
            break
        if comb(len(images), weight) > _MOST_SUMS:
            return BranchNumber(untried, least)
        sums = (reduce(xor, chosen) for side in sides for chosen in combinations(side, weight))
        least = min(least, weight + min(map(int.bit_count, sums)))
    return BranchNumber(least, least)


def _by_rank(images: Sequence[int], rows: int, cell_bits: int) -> BranchNumber:
    """Some cells can be the only active ones just if their columns of [M | I] are dependent."""
    columns = [*images, *(1 << bit for bit in range(rows * cell_bits))]
    cells = [columns[low : low + cell_bits] for low in range(0, len(columns), cell_bits)]
    for count in range(1, rows + 1):
        if comb(len(cells), count) * count * cell_bits > _MOST_VECTORS:
            return BranchNumber(count, rows + 1)
        if any(map(_are_dependent, combinations(cells, count))):
            return BranchNumber(count, count)
    return BranchNumber(rows + 1, rows + 1)


def _are_dependent(cells: Sequence[Sequence[int]]) -> bool:
    span = gf2.Span()
    return not all(span.add(column, 0) for cell in cells for column in cell)
