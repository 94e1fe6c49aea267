"""Writes out loops of few passes, where handing their variables on costs more than it saves."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from lwcgen.generator.backend import Goal
from lwcgen.generator.machine.abstract import shared_weight
from lwcgen.generator.machine.compile import selected, tries_for
from lwcgen.generator.machine.target import Target
from lwcgen.generator.plan.evaluate import compute
from lwcgen.generator.plan.ir import (
    Carried,
    Function,
    Kind,
    Loop,
    Operation,
    Statement,
    Table,
    Value,
    operations,
)

_WORK = 2000  # operations allocated
_MOST_PASSES = 16
_CALL, _LOOP = 3, 4  # what a pass costs as a call, and a loop on top of its body, in operations


def with_best_loops(function: Function, target: Target, goal: Goal) -> Function:
    """Tries one doubtful loop after another, and keeps what helps."""

    def weigh(loops: list[Loop]) -> float:
        (trial,) = selected(unrolled(function, loops), target, goal, 1)
        return shared_weight(trial, target)

    chosen: list[Loop] = []
    doubtful = list(islice(_doubtful_loops(function.body), tries_for(function, _WORK)))
    least = weigh(chosen) if doubtful else 0
    for loop in doubtful:
        if (weight := weigh([*chosen, loop])) < least:
            chosen, least = [*chosen, loop], weight
    return unrolled(function, chosen) if chosen else function


def _doubtful_loops(body: list[Statement]) -> Iterator[Loop]:
    """Those that might be shorter written out, with or without calls. Inner ones come first."""
    for loop in body:
        if isinstance(loop, Loop):
            yield from _doubtful_loops(loop.head + loop.tail)
            values = {each.value for each in loop.carried}
            moves = len(values) + 2 * sum(each.following in values for each in loop.carried)
            length = sum(each.kind is not Kind.CONST for each in operations([loop]))
            written_out = min(length * (loop.count - 1), _CALL * loop.count)
            if loop.count <= _MOST_PASSES and written_out < moves + _LOOP:
                yield loop


def unrolled(function: Function, loops: Collection[Loop]) -> Function:
    return replace(function, body=_Copier(loops, function.limb_bits).block(function.body, ()))


class _Copier:
    def __init__(self, loops: Collection[Loop], limb_bits: int) -> None:
        self.loops, self.limb_bits = loops, limb_bits
        self.copies: dict[Value, Value] = {}
        self.numbers: dict[Value, int] = {}  # of the copies that are constants

    def block(self, body: list[Statement], passes: tuple[int | None, ...]) -> list[Statement]:
        """`passes` has the pass of each enclosing loop that is written out, and else None."""
        code: list[Statement] = []
        for each in body:
            if isinstance(each, Operation):
                code += self.folded(self.operation(each, passes))
            elif each in self.loops:
                code += self.written_out(each, passes)
            else:
                code.append(self.loop(each, passes))
        return code

    def fresh(self, value: Value) -> Value:
        self.copies[value] = Value(value.name)
        return self.copies[value]

    def operation(self, operation: Operation, passes: tuple[int | None, ...]) -> Operation:
        operands = tuple(self.copies[each] for each in operation.operands)
        copy = replace(
            operation, operands=operands, results=tuple(map(self.fresh, operation.results))
        )
        if address := operation.address:
            steps = list(zip(address.strides, passes, strict=True))
            offset = address.offset + sum(stride * (index or 0) for stride, index in steps)
            strides = tuple(stride for stride, index in steps if index is None)
            copy.address = replace(address, offset=offset, strides=strides)
        return copy

    def folded(self, operation: Operation) -> list[Operation]:
        """Constants in its place, if it computes the same every time."""
        if address := operation.address:
            table = address.base
            if not isinstance(table, Table) or any(address.strides):
                return [operation]
            if address.size != table.entry_bytes:
                return [operation]
            numbers = [table.entries[address.offset // address.size]]
        elif all(each in self.numbers for each in operation.operands):
            operands = [self.numbers[each] for each in operation.operands]
            numbers = compute(operation, operands, self.limb_bits)
        else:
            return [operation]
        pairs = list(zip(operation.results, numbers, strict=True))
        self.numbers.update(pairs)
        return [Operation(Kind.CONST, (value,), (), number) for value, number in pairs]

    def loop(self, loop: Loop, passes: tuple[int | None, ...]) -> Loop:
        initials = [self.copies[each.initial] for each in loop.carried]
        values = [self.fresh(each.value) for each in loop.carried]
        head, tail = (self.block(part, (*passes, None)) for part in (loop.head, loop.tail))
        followings = [self.copies[each.following] for each in loop.carried]
        carried = list(map(Carried, values, initials, followings))
        return replace(loop, carried=carried, head=head, tail=tail)

    def written_out(self, loop: Loop, passes: tuple[int | None, ...]) -> Iterator[Statement]:
        for index in range(loop.count):
            if index:
                yield from self.block(loop.tail, (*passes, index - 1))
            self.copies.update(
                {x.value: self.copies[x.following if index else x.initial] for x in loop.carried}
            )
            yield from self.block(loop.head, (*passes, index))
