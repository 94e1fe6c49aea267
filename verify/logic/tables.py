"""Functions of a few bits, given by their truth tables.

A *trace* is the value of one bit under many patterns of input at once, as the bits of an integer.
A truth table is the trace under `counting` patterns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from lwcgen.verify.logic.gf2 import Span, merge_overlapping, set_bits


def ones(count: int) -> int:
    return (1 << count) - 1


@cache
def counting(inputs: int) -> tuple[int, ...]:
    """The traces of `inputs` bits that count from 0 through all their values."""
    return traces_of(range(1 << inputs), inputs)


def traces_of(numbers: Sequence[int], width: int) -> tuple[int, ...]:
    """One trace for each bit of a word that takes the values `numbers`."""
    size = (width + 7) // 8
    octets = np.frombuffer(b"".join(n.to_bytes(size, "little") for n in numbers), np.uint8)
    return _pack(np.unpackbits(octets.reshape(-1, size), axis=1, bitorder="little").T[:width])


def numbers_of(traces: Sequence[int], patterns: int) -> NDArray[np.int64]:
    """The inverse of `traces_of`, for words of up to 63 bits."""
    weights = 1 << np.arange(len(traces), dtype=np.int64)
    numbers: NDArray[np.int64] = weights @ _unpack(traces, patterns)
    return numbers


def _unpack(traces: Sequence[int], patterns: int) -> NDArray[np.uint8]:
    size = (patterns + 7) // 8
    octets = np.frombuffer(b"".join(t.to_bytes(size, "little") for t in traces), np.uint8)
    return np.unpackbits(octets.reshape(-1, size), axis=1, count=patterns, bitorder="little")


def _pack(rows: NDArray[np.uint8]) -> tuple[int, ...]:
    packed = np.packbits(rows, axis=1, bitorder="little")
    return tuple(int.from_bytes(row.tobytes(), "little") for row in packed)


@dataclass(frozen=True, slots=True)
class Table:
    """A function of `inputs` bits, with one truth table for each bit of its result."""

    inputs: int
    columns: tuple[int, ...]

    @staticmethod
    def of(entries: Sequence[int], width: int) -> Table:
        return Table(len(entries).bit_length() - 1, traces_of(entries, width))

    def apply(self, traces: Sequence[int], patterns: int) -> tuple[int, ...]:
        return _pack(_matrix(self).take(numbers_of(traces, patterns), axis=1))


@lru_cache(maxsize=1024)
def _matrix(table: Table) -> NDArray[np.uint8]:
    return _unpack(table.columns, 1 << table.inputs)


@dataclass(frozen=True, slots=True)
class Part:
    """What some of a table's inputs contribute to it."""

    inputs: tuple[int, ...]
    core: Table  # of those inputs; no XOR of its columns is affine
    shares: tuple[int, ...]  # for each column of the whole: a selection of `inputs`, then of `core`


@lru_cache(maxsize=1024)
def separate(table: Table) -> tuple[Part, ...]:
    """Splits a table so that each column is its entry at 0, XOR its share of every part.

    This takes apart cells that share an index, and strips a linear layer from an S-box.
    """
    return tuple(_part(table, sorted(set_bits(group))) for group in _interacting_inputs(table))


def _interacting_inputs(table: Table) -> list[int]:
    """Groups of inputs such that no monomial of any column spans two groups."""
    variables = counting(table.inputs)
    monomials = 0
    for column in table.columns:
        for position, variable in enumerate(variables):  # the Moebius transform
            column ^= (column & ~variable) << (1 << position)
        monomials |= column
    return merge_overlapping(
        [
            sum(1 << j for j, other in enumerate(variables) if monomials & variable & other)
            for variable in variables
        ]
    )


def _part(table: Table, inputs: list[int]) -> Part:
    patterns = 1 << len(inputs)
    alone = dict(zip(inputs, counting(len(inputs)), strict=True))
    span = Span()
    for variable in alone.values():
        span.include(variable)
    columns = table.apply([alone.get(i, 0) for i in range(table.inputs)], patterns)
    shares = tuple(span.include(column ^ (column & 1) * ones(patterns)) for column in columns)
    return Part(tuple(inputs), Table(len(inputs), tuple(span.basis[len(inputs) :])), shares)
