"""One function, from its plan to finished code: the best of a bounded number of tries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.allocate import Allocation, Allocator
from lwcgen.generator.machine.ir import Line, Node
from lwcgen.generator.machine.layout import lay_out, size_of
from lwcgen.generator.machine.target import Target
from lwcgen.generator.plan.ir import Function, Table, operations

_CONSTANT_REGISTERS = 4


@dataclass(frozen=True, slots=True, eq=False)
class Assembled:
    """A `backend.Compiled`."""

    function: Function
    goal: Goal
    allocation: Allocation
    body: list[Node]
    cycles: int
    code_bytes: int
    stack_bytes: int

    @property
    def tables(self) -> frozenset[Table]:
        return frozenset(each for each in self.allocation.selection.data if isinstance(each, Table))

    @property
    def weight(self) -> tuple[float, int]:
        return self.goal.weigh(Cost(self.cycles, self.code_bytes)), self.stack_bytes


def compile_function(function: Function, target: Target, goal: Goal, work: int) -> Assembled:
    """Spends about `work` operations' worth of tries: on selections, constants, then colourings."""
    tries = max(work // max(sum(1 for _ in operations(function.body)), 1), 1)

    def attempt(allocator: Allocator, comfort: int, seeds: range) -> Iterator[_Try]:
        for allocation in allocator.allocations(comfort, seeds):
            body = target.finish(allocation, goal)
            lines = lay_out(body, target, goal)
            figures = target.cycles(lines), size_of(lines), stack_depth(lines, target)
            yield _Try(Assembled(function, goal, allocation, body, *figures), allocator, comfort)

    def first_tries() -> Iterator[_Try]:
        for selection in target.selections(function, goal):
            allocator = Allocator(selection, target.registers, goal)
            yield from attempt(allocator, _comforts(allocator, target, goal)[0], range(1))

    results = list(islice(first_tries(), (tries + 2) // 3))
    for each in _best(results, 2):
        for comfort in _comforts(each.allocator, target, goal)[1:]:
            if len(results) < tries:
                results += attempt(each.allocator, comfort, range(1))
    leaders = _best(results, 1 + tries // 16)
    seeds = range(1, 1 + (tries - len(results)) // len(leaders))
    for each in leaders if seeds else ():
        results += attempt(each.allocator, each.comfort, seeds)
    return _best(results, 1)[0].assembled


@dataclass(frozen=True, slots=True)
class _Try:
    assembled: Assembled
    allocator: Allocator
    comfort: int


def _best(results: list[_Try], count: int) -> list[_Try]:
    return sorted(results, key=lambda each: each.assembled.weight)[:count]


def _comforts(allocator: Allocator, target: Target, goal: Goal) -> list[int]:
    """How many registers to use when that saves setting constants, the likeliest first."""
    registers = target.registers
    extras = range(min(len(allocator.selection.recipes), _CONSTANT_REGISTERS) + 1)
    counts = [max(allocator.peak + extra, registers.scratch_count) for extra in extras]
    counts = list(dict.fromkeys(min(count, len(registers.order)) for count in counts))
    return counts if goal.cycles_per_byte > 1 else counts[::-1]


def stack_depth(lines: list[Line], target: Target) -> int:
    depth = deepest = target.convention.return_bytes
    for line in lines:
        if change := line.instruction.opcode.stack:
            depth += change
            deepest = max(deepest, depth)
    return deepest
