"""Rolls the look-ups of a word's fields, and the sum of their results, into a loop.

A plan spells them out, since each has its own shifts. In the loop the word and the sum rotate by
a step, and small tables that differ lie end to end.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple

from lwcgen.generator.ir.fields import BITS, FULL, Field, rotate_left
from lwcgen.generator.ir.known_bits import Bits, transfer_forward
from lwcgen.generator.ir.nodes import (
    SHIFTS,
    Carried,
    Function,
    Kind,
    Loop,
    Operation,
    Statement,
    Table,
    Value,
)
from lwcgen.generator.ir.traversal import operations, use_counts, with_blocks

_FEWEST = 4  # look-ups from which a loop is shorter
_FEWEST_UNEVEN = 7  # the same, if the loop must look up its rotations as well
_LARGEST_JOINED = 64  # bytes of a table; another function may need it on its own


class _Term(NamedTuple):
    """A value in a sum of XORs, rotated left."""

    value: Value
    rotation: int
    possible: int  # the bits that may be set, after the rotation


class _Lookup(NamedTuple):
    """A term that looks up a field of a word."""

    position: int  # of its index in the word
    table: Table
    term: _Term


def roll_lookups(function: Function) -> Function:
    """What the loops replace is left in place, dead."""
    if sum(each.table is not None for each in operations(function.body)) < _FEWEST:
        return function
    return function.with_body(_LookupRoller(function.body).block(function.body))


class _LookupRoller:
    """Rewrites the blocks of one function."""

    def __init__(self, body: list[Statement]) -> None:
        self.reads = use_counts(body)
        self.makers = {each.results[0]: each for each in operations(body) if len(each.results) == 1}
        self.possible: Bits = defaultdict(lambda: FULL)  # only the results of look-ups matter
        for each in self.makers.values():
            if each.table:
                transfer_forward(each, self.possible, BITS)
        self.code: list[Statement] = []
        self.note = ""

    def block(self, body: list[Statement]) -> list[Statement]:
        sums = self.sums([each for each in body if isinstance(each, Operation)])
        outer, self.code = self.code, []
        for statement in body:
            if type(statement) is Loop:
                loop = with_blocks(statement, self.block)
                self.code.append(loop)
            elif not (statement in sums and self.roll(statement, sums[statement])):
                self.code.append(statement)
        inner, self.code = self.code, outer
        return inner

    def sums(self, line: list[Operation]) -> dict[Operation, list[_Term]]:
        """The largest trees of XORs and rotations, by their last operation."""
        found: dict[Operation, list[_Term]] = {}

        def terms(value: Value) -> list[_Term]:
            maker = self.makers.get(value)
            if maker in found and self.reads[value] == 1:
                return found[maker]
            return [_Term(value, 0, self.possible[value])]

        for operation in line:
            if operation.kind is Kind.XOR:
                found[operation] = [*chain(*map(terms, operation.operands))]
            elif operation.kind in SHIFTS and len(operation.results) == 1:
                field = Field().moved(operation.kind, operation.number)
                moved = [
                    _Term(
                        value, (rotation + field.rotation) % BITS, rotate_left(bits, field.rotation)
                    )
                    for value, rotation, bits in terms(operation.operands[0])
                ]
                if not any(each.possible & field.cleared for each in moved):
                    found[operation] = moved
        inner = {self.makers.get(x) for each in found for x in each.operands if self.reads[x] == 1}
        return {operation: found[operation] for operation in found if operation not in inner}

    def field_of(self, value: Value) -> tuple[Value, Field]:
        """The word that `value` comes from by shifts and masks, and what they do to it."""
        maker = self.makers.get(value)
        if maker and maker.kind in SHIFTS:
            source, field = self.field_of(maker.operands[0])
            return source, field.moved(maker.kind, maker.number)
        if maker and maker.kind is Kind.AND:
            mask = self.makers.get(maker.operands[1])
            if mask and mask.kind is Kind.CONST:
                source, field = self.field_of(maker.operands[0])
                return source, field.masked(mask.number)
        return value, Field()

    def roll(self, root: Operation, terms: list[_Term]) -> bool:
        """Computes `root` anew, if it has look-ups that are worth a loop."""
        words: dict[tuple[Value, int, int], list[_Lookup]] = defaultdict(list)
        for term in terms:
            maker = self.makers.get(term.value)
            if maker and (table := maker.table) and self.reads[term.value] == 1:
                word, field = self.field_of(maker.operands[0])
                length = len(table.entries)
                if length.bit_count() == 1 and not length - 1 & ~field.kept:
                    lookup = _Lookup(-field.rotation % BITS, table, term)
                    words[word, length, table.entry_bytes].append(lookup)
        self.note, rest = root.note, list(terms)
        for (word, _, _), lookups in words.items():
            lookups.sort(key=lambda each: each.position)
            if _suits_a_loop(lookups):
                for each in lookups:
                    rest.remove(each.term)
                rest.insert(0, _Term(self.loop(word, lookups), lookups[-1].term.rotation, FULL))
        if rest == terms:
            return False
        total, *others = (self.shift(Kind.ROTL, each.value, each.rotation) for each in rest)
        for other in others:
            total = self.emit(Kind.XOR, total, other)
        same = (total, self.number(FULL))  # a plan has no copies, and this costs no instruction
        self.code.append(Operation(Kind.AND, root.results, same, note=self.note))
        return True

    def loop(self, word: Value, lookups: list[_Lookup]) -> Value:
        """Emits a loop for the sum of `lookups`. The result still lacks the last one's rotation."""
        tables, rotations = [each.table for each in lookups], _rotations(lookups)
        table, last = tables[0], lookups[-1]
        index_bits = len(table.entries).bit_length() - 1
        moving = Kind.SHR if last.position + index_bits <= BITS else Kind.ROTL
        sign = 1 if moving is Kind.SHR else -1
        initials = [self.shift(moving, word, sign * lookups[0].position), *[self.number(0)] * 2]
        rest, total, count = values = [Value(word.name), Value("sum"), Value("count")]
        outer, self.code = self.code, []
        index = self.emit(Kind.AND, rest, self.number(len(table.entries) - 1))
        if len(set(tables)) > 1:
            entries = tuple(chain(*(each.entries for each in tables)))
            table = Table(entries, table.entry_bytes, table.name)
            index = self.emit(Kind.ADD, index, self.shift(Kind.SHL, count, index_bits))
        found = self.emit(Kind.LOOKUP, index, table=table)
        if len(set(rotations)) > 1:
            amount = self.emit(Kind.LOOKUP, count, table=Table((0, *rotations), 1, "rotations"))
            total = self.emit(Kind.ROTR_BY, total, amount)
        else:
            total = self.shift(Kind.ROTL, total, -rotations[0])
        total = self.emit(Kind.XOR, found, total)
        followings = [
            self.shift(moving, rest, sign * (lookups[1].position - lookups[0].position)),
            total,
        ]
        if len(set(tables)) > 1 or len(set(rotations)) > 1:
            followings.append(self.emit(Kind.ADD, count, self.number(1)))
        carried = list(map(Carried, values, initials, followings))
        outer.append(Loop(len(lookups), carried, self.code, [], f"{len(lookups)} fields"))
        self.code = outer
        return total

    def emit(
        self, kind: Kind, *operands: Value, number: int = 0, table: Table | None = None
    ) -> Value:
        result = Value()
        self.code.append(Operation(kind, (result,), operands, number, table=table, note=self.note))
        return result

    def number(self, number: int) -> Value:
        return self.emit(Kind.CONST, number=number)

    def shift(self, kind: Kind, value: Value, amount: int) -> Value:
        return self.emit(kind, value, number=amount % BITS) if amount % BITS else value


def _rotations(lookups: list[_Lookup]) -> list[int]:
    """How far right the sum rotates before each look-up but the first."""
    return [(b.term.rotation - a.term.rotation) % BITS for a, b in pairwise(lookups)]


def _suits_a_loop(lookups: list[_Lookup]) -> bool:
    steps = {b.position - a.position for a, b in pairwise(lookups)}
    tables = {each.table for each in lookups}
    fewest = _FEWEST if len(set(_rotations(lookups))) == 1 else _FEWEST_UNEVEN
    may_join = len(tables) == 1 or lookups[0].table.size <= _LARGEST_JOINED
    return len(steps) == 1 and len(lookups) >= fewest and may_join
