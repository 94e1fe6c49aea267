"""Factors the dense inverse of XORs of a few rotated words into a few more such XORs.

Such a map M is a matrix of polynomials modulo x^n + 1. Squaring often only doubles each distance,
so M^2, M^4, M^8 ... stay sparse. Sooner or later one of them comes a second time, and then the
product of all the others is the inverse of M.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lwcgen.dsl import gf2

Sum = frozenset[tuple[int, int]]  # the terms of an XOR: a word's index, and its rotation leftwards
Matrix = tuple[Sum, ...]  # a sum for each result

# Of the XORs of the dense map, that its factors may take. Several rows have sums in common, so
# they are cheaper than they look.
_SHARE_OF_ONE_ROW, _SHARE_OF_SEVERAL = 2 / 3, 1 / 3


class Factors(NamedTuple):
    """The words are numbered from the inputs on, and each of the `steps` adds one."""

    steps: list[Sum]
    results: list[Sum]


def sparse_factors(dense: Matrix, width: int) -> Factors | None:
    """Computes the square matrix `dense` on words of `width` bits, if far fewer XORs can.

    Its inverse M may read some words only through their sum, as a column parity mixer does. Then
    the factors recover just those sums, and what M added to each word is computed from them again.
    """
    if (sparse := inverse(dense, width)) is None:
        return None
    places = _own_words(sparse)
    sparse = tuple(frozenset((places.index(x), by) for x, by in row) for row in sparse)
    added = [row ^ {(index, 0)} for index, row in enumerate(sparse)]
    groups = _read_together(added)
    leaders = {group[0]: number for number, group in enumerate(groups)}
    added = [frozenset((leaders[x], by) for x, by in row if x in leaders) for row in added]
    on_sums = tuple(
        _sum([(number, 0), *(term for index in group for term in added[index])])
        for number, group in enumerate(groups)
    )
    budget = _xors(dense) * (_SHARE_OF_ONE_ROW if len(dense) == 1 else _SHARE_OF_SEVERAL)
    if (squares := _squares_for_inverse(on_sums, width, budget)) is None:
        return None
    steps: list[Sum] = []

    def record(rows: Iterable[Sum], words: Sequence[int]) -> list[int]:
        first = len(dense) + len(steps)
        steps.extend(frozenset((words[x], by) for x, by in row) for row in rows)
        return list(range(first, len(dense) + len(steps)))

    sums = record((frozenset((x, 0) for x in group) for group in groups), range(len(dense)))
    for square in squares:
        sums = record(square, sums)
    known = {group[0]: word for group, word in zip(groups, sums, strict=True) if len(group) == 1}
    distinct = dict.fromkeys(row for at, row in enumerate(added) if row and at not in known)
    effects = dict(zip(distinct, record(distinct, sums), strict=True))
    results = [
        frozenset((x, 0) for x in ([known[at]] if at in known else {at, effects.get(row, at)}))
        for at, row in enumerate(added)
    ]
    results = [results[places.index(at)] for at in range(len(dense))]
    return Factors(steps, results) if _xors(steps + results) <= budget else None


def inverse(matrix: Matrix, width: int) -> Matrix | None:
    rows = [
        sum(1 << index * width + (by + bit) % width for index, by in row)
        for row in matrix
        for bit in range(width)
    ]
    if (inverse := gf2.invert(rows)) is None:
        return None
    return tuple(frozenset(divmod(x, width) for x in gf2.set_bits(row)) for row in inverse[::width])


def _own_words(matrix: Matrix) -> list[int]:
    """The word that each row updates: its only term that sets it apart from some other row."""
    rests = ((row - other for other in matrix) for row in matrix)
    words = [x for each in rests for x, _ in next((x for x in each if len(x) == 1), ())]
    return words if len(set(words)) == len(matrix) else list(range(len(matrix)))


def _read_together(rows: Sequence[Sum]) -> list[list[int]]:
    """The words that some row reads, in groups that every row reads in the same way."""
    columns: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for number, row in enumerate(rows):
        for index, by in row:
            columns[index].add((number, by))
    groups: dict[Sum, list[int]] = defaultdict(list)
    for index in sorted(columns):
        groups[frozenset(columns[index])].append(index)
    return list(groups.values())


def _squares_for_inverse(matrix: Matrix, width: int, most_xors: float) -> list[Matrix] | None:
    """Those of M, M^2, M^4 ... whose product is the inverse of M."""
    squares: list[Matrix] = []
    while matrix not in squares:
        if _xors(row for each in squares for row in each) > most_xors:
            return None
        squares.append(matrix)
        matrix = tuple(
            _sum((x, (by + more) % width) for index, by in row for x, more in matrix[index])
            for row in matrix
        )
    squares.remove(matrix)
    return squares


def _sum(terms: Iterable[tuple[int, int]]) -> Sum:
    return frozenset(each for each, count in Counter(terms).items() if count % 2)


def _xors(rows: Iterable[Sum]) -> int:
    return sum(len(row) - 1 for row in rows)
