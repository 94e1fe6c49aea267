"""Short XOR programs for linear maps.

A signal's value is its mask over the inputs. Several heuristics each propose a program, and the
one with the fewest instructions wins.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations
from random import Random

import numpy as np

from lwcgen.dsl.errors import InternalError
from lwcgen.dsl.gf2 import set_bits
from lwcgen.generator.synthesis.gates import Builder, Circuit, simulate
from lwcgen.generator.synthesis.ordering import instructions, reorder

_Heuristic = Callable[[Builder, Sequence[int], Sequence[int], Random], None]

_MOST_TABLED_INPUTS = 18  # for a table with an entry for every mask
_EFFORT = 200  # over the number of terms, this is how often each heuristic is tried
_MOST_TRIES = 4


@dataclass(frozen=True, slots=True)
class XorProgram:
    """The first signals are the inputs; each step defines the next as the XOR of two others."""

    steps: tuple[tuple[int, int], ...]
    outputs: tuple[int, ...]


@cache
def xor_program(rows: tuple[int, ...], inputs: int, two_address: bool) -> XorProgram:
    """A program with one output for each row, which is a non-zero mask over the inputs.

    With `two_address`, a step costs a copy too unless it is the last use of an operand.
    """
    builder = Builder(1 << bit for bit in range(inputs))
    for support in _independent_parts(rows):
        bits = list(set_bits(support))
        packed = (sum((row >> bit & 1) << i for i, bit in enumerate(bits)) for row in rows)
        part = _connected(tuple(sorted(set(packed) - {0})), len(bits), two_address)
        builder.include(part, (1 << bit for bit in bits))
    circuit = builder.finish(rows)
    values = simulate(circuit.gates, builder.inputs)
    if tuple(values[signal] for signal in circuit.outputs) != rows:
        raise InternalError("an XOR program does not compute its matrix")
    return XorProgram(tuple((left, right) for _, left, right in circuit.gates), circuit.outputs)


def add_sums(builder: Builder, rows: Sequence[int], values: Sequence[int]) -> list[int]:
    """Adds gates for the XOR of the `values` that each row picks."""
    program = xor_program(tuple(rows), len(values), two_address=False)
    signals = list(values)
    for left, right in program.steps:
        signals.append(builder.xor(signals[left], signals[right]))
    return [signals[signal] for signal in program.outputs]


def _independent_parts(rows: Sequence[int]) -> list[int]:
    """Masks of inputs, such that no row reads from two."""
    parts: list[int] = []
    for row in rows:
        joined = row | sum(part for part in parts if part & row)
        parts = [part for part in parts if not part & row] + [joined]
    return parts


@cache
def _connected(rows: tuple[int, ...], inputs: int, two_address: bool) -> Circuit:
    def cost(circuit: Circuit) -> tuple[int, int]:
        return instructions(circuit, inputs, two_address), instructions(circuit, inputs, True)

    fewest = sum(row.bit_count() > 1 for row in rows)
    best = None
    for builder in _proposals(rows, inputs):
        circuit = builder.finish(rows)
        if best is None or len(circuit.gates) <= cost(best)[0]:
            circuit = reorder(circuit, inputs, beam=3 if len(circuit.gates) < 100 else 1)
            best = min(best or circuit, circuit, key=cost)
        if cost(best) == (fewest, fewest):
            break
    assert best
    return best


def _proposals(rows: tuple[int, ...], inputs: int) -> Iterator[Builder]:
    random = Random(0)
    terms = sum(row.bit_count() for row in rows)
    tries = 1 if len(rows) == 1 else min(_EFFORT // terms + 1, _MOST_TRIES)
    for attempt in range(tries):
        heuristics: list[_Heuristic] = [_eliminate_in_place]
        if attempt == 0:
            heuristics.append(_share_pairs)
        if len(rows) > 2 and inputs + 4 * attempt <= _MOST_TABLED_INPUTS:
            heuristics.append(_shorten_distances)
        for heuristic in heuristics:
            builder = Builder(1 << bit for bit in range(inputs))
            heuristic(builder, rows, builder.inputs, random)
            yield builder


def _share_pairs(builder: Builder, rows: Sequence[int], values: Sequence[int], _: Random) -> None:
    """Paar's heuristic: keep adding the pair of terms that the most rows have in common."""
    terms = list(values)
    users = [sum((row >> i & 1) << r for r, row in enumerate(rows)) for i in range(len(terms))]

    def shared(one: int, other: int) -> int:
        return (users[one] & users[other]).bit_count()

    # Counts only ever fall, so a stale entry is corrected when it comes up.
    heap = [(-shared(*pair), *pair) for pair in combinations(range(len(terms)), 2)]
    heapq.heapify(heap)
    while heap:
        claimed, one, other = heapq.heappop(heap)
        count = shared(one, other)
        if count < 2:
            continue
        if count < -claimed:
            heapq.heappush(heap, (-count, one, other))
            continue
        both = users[one] & users[other]
        users[one] ^= both
        users[other] ^= both
        for term, rows_using in enumerate(users):
            if (count := (rows_using & both).bit_count()) > 1:
                heapq.heappush(heap, (-count, term, len(terms)))
        users.append(both)
        terms.append(builder.xor(terms[one], terms[other]))
    for r in range(len(rows)):
        if left := [term for term, using in zip(terms, users, strict=True) if using >> r & 1]:
            reduce(builder.xor, left)


def _eliminate_in_place(
    builder: Builder, rows: Sequence[int], values: Sequence[int], random: Random
) -> None:
    """Thins the matrix by adding inputs to inputs first, and outputs to outputs last."""
    matrix = np.array([[row >> i & 1 for i in range(len(values))] for row in rows], dtype=np.int32)
    inputs, outputs = list(values), list(rows)
    last_steps = []
    sides = (matrix, matrix.T)
    overlaps = [side @ side.T for side in sides]
    while True:
        gains = [2 * overlap - overlap.diagonal() for overlap in overlaps]
        for gain in gains:
            np.fill_diagonal(gain, 0)
        most = max(gain.max() for gain in gains)
        if most <= 0:
            break
        ties = [(s, *pair) for s in (0, 1) for pair in np.argwhere(gains[s] == most).tolist()]
        side, target, source = random.choice(ties)
        lines, before = sides[side], sides[side][target].copy()
        lines[target] ^= lines[source]
        overlaps[side][target] = overlaps[side][:, target] = lines @ lines[target]
        overlaps[1 - side] += lines[target] * lines[target, :, None] - before * before[:, None]
        if side:
            inputs[source] = builder.xor(inputs[source], inputs[target])
        else:
            outputs[target] ^= outputs[source]
            last_steps.append((outputs[target], outputs[source]))
    rest = [sum(bit << i for i, bit in enumerate(row)) for row in matrix.tolist()]
    _share_pairs(builder, rest, inputs, random)
    for step in reversed(last_steps):
        if all(step):
            builder.xor(*step)


def _shorten_distances(
    builder: Builder, rows: Sequence[int], values: Sequence[int], random: Random
) -> None:
    """Boyar and Peralta's heuristic: add the sum that brings the most rows a step closer."""
    distances = np.zeros(1, dtype=np.int8)  # how few known signals add up to each mask
    for _ in values:
        distances = np.concatenate([distances, distances + 1])
    masks = np.arange(len(distances))
    known = list(values)
    pairs = {one ^ other: (one, other) for one, other in combinations(known, 2)}
    while waiting := [row for row in rows if row not in builder.recipes]:
        chosen = next((row for row in waiting if row in pairs), None)
        if chosen is None:
            sums = np.array(list(pairs))
            after = np.minimum(distances[sums[:, None] ^ waiting] + 1, distances[waiting])
            after = after.astype(int)
            # Among equals, uneven distances are better: a row that is finished helps the others.
            scores = (after.sum(axis=1) << 16) - (after * after).sum(axis=1)
            chosen = random.choice(sums[scores == scores.min()].tolist())
        builder.xor(*pairs[chosen])
        np.minimum(distances, distances.take(masks ^ chosen) + 1, out=distances)
        pairs.update({chosen ^ other: (chosen, other) for other in known})
        known.append(chosen)
