"""Writes a straight line of limb operations, keeping track of which limb holds which atom."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Protocol

from lwcgen.generator.analysis.forms import ONE, ONE_ATOM, ZERO, Bits, Form
from lwcgen.generator.plan.flat import Constant, substitute
from lwcgen.generator.plan.ir import Address, Kind, Operation, Table, Value
from lwcgen.generator.planner.linear.basis import Span
from lwcgen.generator.planner.linear.problem import (
    Block,
    Lookup,
    Output,
    Problem,
    Source,
    edges,
    set_bits,
)
from lwcgen.generator.planner.linear.solve import Solver

# The form of each bit of a limb, lowest first; None, and bits past the end, may be anything.
Want = Sequence[Form | None]


@dataclass(eq=False, slots=True)
class Limb:
    """A value that holds atoms, or whose `lookup` will."""

    value: Value
    serial: int
    zeros: int = 0
    word: int = -1
    lookup: Lookup | None = None


class KeySupply(Protocol):
    def fetch(self, bits: Bits, site: Hashable, line: Line) -> Value:
        """A limb of key material with these forms."""


@dataclass(frozen=True, slots=True)
class Keying:
    """How a cipher's limbs meet the key."""

    supply: KeySupply
    merge_constants: bool  # a limb's constant goes into its round key
    descending: bool  # limbs meet the key last to first
    early: bool  # before a linear map rather than after it, where the map can be inverted


class Line:
    """The operations so far.

    A round constant that happens to be zero must not make its round look different, so every limb
    gets its XOR. Those at a `site` that never has a constant are dropped at the end.
    """

    def __init__(self) -> None:
        self.note = ""
        self.step = 0  # counts the demands
        self.operations: list[Operation] = []
        self._sites: dict[Operation, Hashable] = {}
        self._busy_sites: set[Hashable] = set()

    def emit(
        self, kind: Kind, *operands: Value, number: int = 0, address: Address | None = None
    ) -> Value:
        return self.emit_word(kind, operands, 1, number, address)[0]

    def emit_word(
        self,
        kind: Kind,
        operands: Iterable[Value],
        limbs: int,
        number: int = 0,
        address: Address | None = None,
    ) -> tuple[Value, ...]:
        results = tuple(Value() for _ in range(limbs))
        operation = Operation(kind, results, tuple(operands), number, address, note=self.note)
        self.operations.append(operation)
        return results

    def look_up(self, index: Value, table: Table) -> Value:
        result = self.emit(Kind.LOOKUP, index)
        self.operations[-1].table = table
        return result

    def add_constant(self, value: Value, number: int, site: Hashable) -> Value:
        if isinstance(value, Constant):
            return Constant(value.number ^ number)
        result = self.emit(Kind.XOR, value, Constant(number))
        self._sites[self.operations[-1]] = site
        if number:
            self._busy_sites.add(site)
        return result

    def finish(self) -> list[Operation]:
        aliases: dict[Value, Value] = {}
        finished = []
        for operation in self.operations:
            if operation in self._sites and self._sites[operation] not in self._busy_sites:
                (result,), (operand, _) = operation.results, operation.operands
                aliases[result] = alias = aliases.get(operand, operand)
                alias.name = alias.name or result.name
            else:
                finished.append(substitute(operation, aliases))
        return finished


@dataclass(slots=True)
class _Demand:
    """One wanted limb, split into what the held limbs give and what the key and constants do."""

    number: int
    care: int
    blocks: dict[Limb, Block]
    rest: list[Form]


class Builder:
    def __init__(self, solver: Solver, line: Line, keying: Keying | None = None) -> None:
        self.solver = solver
        self.line = line
        self.limb_bits = solver.costs.limb_bits
        self.places: dict[int, tuple[Limb, int]] = {}
        self.inverted: set[int] = set()  # atoms whose place holds their complement
        self._keying = keying
        self._serials = count()

    def new_word(self) -> int:
        return next(self._serials)

    def hold(
        self,
        value: Value,
        atoms: Iterable[int | None],
        zeros: int = 0,
        word: int = -1,
        lookup: Lookup | None = None,
    ) -> None:
        """Records that the bits of `value`, or of its `lookup`, are `atoms`, lowest first."""
        limb = Limb(value, next(self._serials), zeros, word, lookup)
        for position, atom in enumerate(atoms):
            if atom is not None:
                self.places[atom] = (limb, position)

    def demand(self, wants: Sequence[Want], site: Hashable) -> list[Value]:
        """Computes limbs from the held atoms. `site` is the same for this step of every round."""
        self.line.step += 1
        groups = self._independent_groups(wants)
        maps = [(demands, *_problem(demands)) for demands in groups]
        descending = bool(self._keying and self._keying.descending)
        keyed: dict[Limb, Value] = {}
        rests = {demand.number: demand.rest for demands in groups for demand in demands}
        if self._keying and self._keying.early:
            pulled: dict[Limb, list[Form]] = {}
            for demands, limbs, problem in maps:
                if inverse := _inverse(problem, self.limb_bits):
                    theirs = [rests.pop(demand.number) for demand in demands]
                    pulled.update(
                        zip(limbs, (_pull_back(theirs, row) for row in inverse), strict=True)
                    )
            for index, limb in enumerate(
                sorted(pulled, key=lambda limb: limb.serial, reverse=descending)
            ):
                keyed[limb] = self._add_rest(limb.value, pulled[limb], (site, "early", index))

        # The key comes apart from the maps, so that maps which are alike also look alike.
        values: dict[int, Value] = {}
        for demands, limbs, problem in maps:
            outputs = self._run(problem, [keyed.get(limb, limb.value) for limb in limbs])
            values.update(zip((demand.number for demand in demands), outputs, strict=True))
        for number in sorted(rests, reverse=descending):
            values[number] = self._add_rest(values[number], rests[number], (site, number))
        return [values[number] for number in range(len(wants))]

    def weigh(self, wants: Sequence[Want]) -> float:
        """What `demand` would cost, the key aside."""
        groups = self._independent_groups(wants)
        return sum(self.solver.solve(_problem(demands)[1]).weight for demands in groups)

    def _independent_groups(self, wants: Sequence[Want]) -> list[list[_Demand]]:
        groups: list[tuple[set[Limb], list[_Demand]]] = []
        for number, want in enumerate(wants):
            demand = self._split(number, want)
            limbs, demands = set(demand.blocks), [demand]
            for group in [group for group in groups if not group[0].isdisjoint(limbs)]:
                groups.remove(group)
                limbs |= group[0]
                demands += group[1]
            groups.append((limbs, sorted(demands, key=lambda each: each.number)))
        return sorted((demands for _, demands in groups), key=lambda each: each[0].number)

    def _split(self, number: int, want: Want) -> _Demand:
        places, width = self.places, self.limb_bits
        demand = _Demand(number, 0, {}, [ZERO] * width)
        blocks = demand.blocks
        for position, form in enumerate(want):
            if form is None:
                continue
            demand.care |= 1 << position
            rest = []
            for atom in form:
                if place := places.get(atom):
                    limb, bit = place
                    blocks[limb] = blocks.get(limb, 0) ^ 1 << (bit * width + position)
                else:
                    rest.append(atom)
            if rest:
                demand.rest[position] = frozenset(rest)
            if self.inverted and len(form & self.inverted) % 2:
                demand.rest[position] ^= ONE
        if not all(blocks.values()):
            demand.blocks = {limb: block for limb, block in blocks.items() if block}
        return demand

    def _run(self, problem: Problem, inputs: list[Value]) -> list[Value]:
        program = self.solver.solve(problem)
        names = dict(zip(program.inputs, inputs, strict=True))
        for operation in program.line:
            results = tuple([Value() for _ in operation.results])
            operands = tuple([names.get(operand, operand) for operand in operation.operands])
            names.update(zip(operation.results, results, strict=True))
            kind, number, table, picks = (
                operation.kind,
                operation.number,
                operation.table,
                operation.picks,
            )
            self.line.operations.append(
                Operation(kind, results, operands, number, None, table, picks, self.line.note)
            )
        return [names.get(output, output) for output in program.outputs]

    def _add_rest(self, value: Value, rest: list[Form], site: Hashable) -> Value:
        number = sum(1 << position for position, form in enumerate(rest) if ONE_ATOM in form)
        if any(form and form != ONE for form in rest):
            assert self._keying is not None, "an atom was wanted before it was computed"
            merged = self._keying.merge_constants
            bits = tuple(rest) if merged else tuple(form - ONE for form in rest)
            key = self._keying.supply.fetch(bits, site, self.line)
            is_zero = isinstance(value, Constant) and value.number == 0
            value = key if is_zero else self.line.emit(Kind.XOR, value, key)
            if merged:
                return value
        return self.line.add_constant(value, number, site)


def _problem(demands: list[_Demand]) -> tuple[list[Limb], Problem]:
    """The linear map of `demands`, numbered so that equal maps come out equal."""
    limbs = sorted({limb for each in demands for limb in each.blocks}, key=lambda limb: limb.serial)
    words = [limb.word for limb in limbs]
    words = [word for word in dict.fromkeys(words) if word >= 0 and words.count(word) > 1]
    limbs.sort(
        key=lambda limb: (
            (words.index(limb.word), [])
            if limb.word in words
            else (len(words), [-each.blocks.get(limb, 0) for each in demands])
        )
    )
    sources = tuple(
        Source(limb.zeros, words.index(limb.word) if limb.word in words else -1, limb.lookup)
        for limb in limbs
    )
    outputs = tuple(
        Output(
            each.care,
            tuple((at, each.blocks[limb]) for at, limb in enumerate(limbs) if limb in each.blocks),
        )
        for each in demands
    )
    return limbs, Problem(sources, outputs)


@cache
def _inverse(problem: Problem, width: int) -> list[list[list[tuple[int, int]]]] | None:
    """For each bit of each source, the output bits that sum to it, if the map is a bijection."""
    if any(source.lookup for source in problem.sources):
        return None
    span, used = Span(), 0
    for number, output in enumerate(problem.outputs):
        rows = [0] * width
        for source, block in output.blocks:
            for bit, position in edges(block, width):
                rows[position] |= 1 << (source * width + bit)
        for position, row in enumerate(rows):
            used |= row
            if row and not span.add(row, number * width + position):
                return None
    inverse: list[list[list[tuple[int, int]]]] = [
        [[] for _ in range(width)] for _ in problem.sources
    ]
    for index in set_bits(used):
        rest, tags = span.reduce(1 << index)
        if rest:
            return None
        inverse[index // width][index % width] = [divmod(tag, width) for tag in set_bits(tags)]
    return inverse


def _pull_back(rests: list[list[Form]], row: list[list[tuple[int, int]]]) -> list[Form]:
    pulled = []
    for terms in row:
        form = ZERO
        for output, position in terms:
            form ^= rests[output][position]
        pulled.append(form)
    return pulled
