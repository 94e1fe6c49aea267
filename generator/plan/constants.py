"""Gives each constant operand of a rolled plan a definition: a number, a counter or a load."""

from dataclasses import dataclass, field, replace

from lwcgen.generator.plan.flat import Constant, Passes, with_operands
from lwcgen.generator.plan.ir import (
    Address,
    Carried,
    Kind,
    Loop,
    Operation,
    Statement,
    Table,
    Value,
    operations,
)

_COUNTERS = 2  # for one loop; each takes a register throughout


@dataclass
class _Scope:
    """The loop whose body is being rewritten."""

    loop: Loop
    steps: list[Statement] = field(default_factory=list)  # advance its counters
    counters: dict[tuple[tuple[int, ...], int], tuple[Value, ...]] = field(default_factory=dict)


def define_constants(body: list[Statement], limb_bits: int) -> list[Statement]:
    return _Definer(limb_bits).block(body, None)


class _Definer:
    def __init__(self, limb_bits: int) -> None:
        self._limb_bits = limb_bits
        self._loaded: dict[Operation, Constant] = {}

    def block(self, body: list[Statement], scope: _Scope | None) -> list[Statement]:
        defined: list[Statement] = []
        for statement in body:
            if isinstance(statement, Loop):
                self._loop(statement, scope, defined)
                if scope is None and self._loaded:
                    self._tabulate(statement)
            elif any(isinstance(operand, Constant) for operand in statement.operands):
                defined.append(with_operands(statement, self._operands(statement, scope, defined)))
            else:
                defined.append(statement)
        return defined

    def _loop(self, loop: Loop, outer: _Scope | None, defined: list[Statement]) -> None:
        scope = _Scope(loop)
        loop.head = self.block(loop.head, scope)
        loop.tail = self.block(loop.tail, scope)
        end = loop.tail if loop.tail else loop.head
        for each in loop.carried.copy():
            each.following = self._define(each.following, scope, end, loop.note)
        for each in loop.carried:
            each.initial = self._define(each.initial, outer, defined, loop.note)
        end += scope.steps
        defined.append(loop)

    def _operands(
        self, operation: Operation, scope: _Scope | None, defined: list[Statement]
    ) -> tuple[Value, ...]:
        operands = list(operation.operands)
        if scope and operation.kind in (Kind.ADD, Kind.SUB):
            count = len(operation.results)
            for side in (slice(count), slice(count, None)):
                operands[side] = self._count(operands[side], scope) or operands[side]
        return tuple(self._define(each, scope, defined, operation.note) for each in operands)

    def _define(
        self, operand: Value, scope: _Scope | None, defined: list[Statement], note: str
    ) -> Value:
        if not isinstance(operand, Constant):
            return operand
        value = Value()
        if len(numbers := set(operand.numbers.values())) == 1:
            defined.append(Operation(Kind.CONST, (value,), (), numbers.pop(), note=note))
            return value
        assert scope is not None
        if counter := self._count([operand], scope):
            return counter[0]
        load = Operation(Kind.LOAD, (value,), (), note=note)
        self._loaded[load] = operand
        defined.append(load)
        return value

    def _count(self, limbs: list[Value], scope: _Scope) -> tuple[Value, ...] | None:
        """A counter for a word that grows by the same amount in every pass, from the same start."""
        constants = [limb for limb in limbs if isinstance(limb, Constant)]
        if len(constants) < len(limbs):
            return None
        bits, modulus = self._limb_bits, 1 << (self._limb_bits * len(limbs))
        if len({frozenset(each.numbers) for each in constants}) > 1:
            return None
        words = {
            passes: sum(each.numbers[passes] << (bits * at) for at, each in enumerate(constants))
            for passes in constants[0].numbers
        }
        by_pass = {passes[-1:]: word for passes, word in words.items()}
        if (1,) not in by_pass:
            return None
        first, step = by_pass[0,], (by_pass[1,] - by_pass[0,]) % modulus
        if not step or any(word != (first + at[-1] * step) % modulus for at, word in words.items()):
            return None
        mask = (1 << bits) - 1
        firsts = tuple(first >> (bits * limb) & mask for limb in range(len(limbs)))
        if (firsts, step) not in scope.counters:
            if len(scope.counters) == _COUNTERS:
                return None
            now, then, steps = (tuple(Value("count") for _ in limbs) for _ in range(3))
            for limb, value in enumerate(steps):
                scope.steps.append(
                    Operation(Kind.CONST, (value,), (), step >> (bits * limb) & mask)
                )
            scope.steps.append(Operation(Kind.ADD, then, now + steps, note="count on"))
            scope.loop.carried += map(Carried, now, map(Constant, firsts), then)
            scope.counters[firsts, step] = now
        return scope.counters[firsts, step]

    def _tabulate(self, loop: Loop) -> None:
        """Lays out the constants that an outermost loop loads, in the order of their use."""
        largest = max(max(each.numbers.values()) for each in self._loaded.values())
        size = 1 << ((largest.bit_length() - 1) // 8).bit_length()
        entries: dict[int, int] = {}
        places: dict[Operation, tuple[int, Passes]] = {}

        def length(body: list[Statement]) -> int:
            return sum(
                each.count * length(each.head + each.tail) - length(each.tail)
                if isinstance(each, Loop)
                else each in self._loaded
                for each in body
            )

        def lay_out(body: list[Statement], at: int, strides: Passes) -> None:
            for statement in body:
                if isinstance(statement, Loop):
                    inner = statement.head + statement.tail
                    lay_out(inner, at, (*strides, length(inner)))
                elif statement in self._loaded:
                    places[statement] = (at, strides)
                at += length([statement])

        lay_out([loop], 0, ())
        for load, (at, strides) in places.items():
            for passes, number in self._loaded[load].numbers.items():
                entries[at + sum(map(int.__mul__, strides, passes))] = number
        table = Table(tuple(entries[at] for at in range(len(entries))), size, "constants")
        for load in operations([loop]):
            if load in places:
                at, strides = places[load]
                address = Address(table, at * size, size)
                load.address = replace(address, strides=tuple(size * each for each in strides))
        self._loaded.clear()
