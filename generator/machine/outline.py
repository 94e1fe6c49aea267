"""Shares finished code: common beginnings and repeated runs by a call, endings by a jump.

All are greedy, and do only what the goal finds worth its cycles.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile
from typing import NamedTuple

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.ir import Instruction, Label, Node, Opcode, Repeat, rewrite
from lwcgen.generator.machine.layout import lay_out, size_of
from lwcgen.generator.machine.target import Calls, Target

_LONGEST = 400  # nodes in a subroutine
_WORK = 400_000  # comparisons, over all rounds


@dataclass(slots=True, eq=False)
class Piece:
    """A function, or code that functions share."""

    body: list[Node]
    label: Label | None = None
    times: int = 1  # how often it runs if each function is called once
    may_call: bool = True


class _Token(NamedTuple):
    number: int  # equal for equal code
    size: int
    movable: bool


class _Run(NamedTuple):
    nodes: list[Node]
    tokens: list[_Token]
    times: int


_Place = tuple[_Run, int]


def outline(functions: Sequence[list[Node]], target: Target, goal: Goal) -> list[Piece]:
    """The functions in their order, then what they share."""
    calls = target.calls
    size = sum(size_of(lay_out(body, target, goal)) for body in functions)
    if calls is None or goal.cycles_per_byte * size < 2 * calls.near.cycles + calls.back.cycles:
        return [Piece(body) for body in functions]
    pieces = [Piece(rewrite(body, list), may_call=target.may_call(body)) for body in functions]
    outliner = _Outliner(pieces, target, calls, size <= calls.reach, goal)
    while outliner.share_a_beginning():
        pass
    while outliner.share_an_ending():
        pass
    while outliner.work < _WORK and outliner.share_a_run():
        pass
    outliner.jump_instead_of_calling_last()
    return pieces


class _Outliner:
    def __init__(
        self, pieces: list[Piece], target: Target, calls: Calls, near: bool, goal: Goal
    ) -> None:
        self.pieces, self.target, self.goal = pieces, target, goal
        self.call, self.jump = (
            (calls.near, calls.near_jump) if near else (calls.far, calls.far_jump)
        )
        self.back, self.jumps_link = calls.back, calls.jumps_link
        self.numbers: dict[Hashable, int] = {}
        self.known: dict[Instruction, _Token] = {}
        self.work = 0

    def token(self, node: Node) -> _Token:
        if isinstance(node, Repeat):
            head, tail = (tuple(map(self.token, part)) for part in (node.head, node.tail))
            size = sum(each.size for each in head + tail) + self.jump.size * (1 + bool(tail))
            movable = all(each.movable for each in head + tail)
            return _Token(self.number((node.count, head, tail)), size, movable)
        if node not in self.known:
            opcode = node.opcode
            key = opcode, node.results, node.operands, node.immediates
            nests = opcode is not self.call or self.target.convention.link is None
            movable = nests and not opcode.anchored
            self.known[node] = _Token(self.number(key), opcode.size, movable)
        return self.known[node]

    def number(self, key: Hashable) -> int:
        return self.numbers.setdefault(key, len(self.numbers))

    def share_a_beginning(self) -> bool:
        """Only for code that moves the stack, which `share_a_run` must leave alone."""
        functions = [each for each in self.pieces if each.label is None and each.may_call]
        best: tuple[float, int, tuple[Piece, ...], list[Node]] = (0, 0, (), [])
        for group, common in self.agreements(functions, 1):
            start: list[Instruction] = []
            for node in group[0].body[: len(common)]:
                if isinstance(node, Repeat) or node.opcode in (self.call, self.back):
                    break
                start.append(node)
            while start and not self.target.detour(start):
                start.pop()
            if any(each.opcode.stack for each in start):
                body = self.target.detour(start)
                added = [each.opcode for each in body if each not in start]
                cycles = self.call.cycles + sum(each.cycles for each in added)
                saved = sum(each.opcode.size for each in start) * (len(group) - 1)
                size = len(group) * self.call.size + sum(each.size for each in added) - saved
                gain = -self.goal.weigh(Cost(cycles * len(group), size))
                if gain > best[0]:
                    best = gain, len(start), group, list(body)
        _, length, group, shared = best
        if group:
            label = Label()
            self.pieces.append(Piece(shared, label, len(group), may_call=False))
            for each in group:
                each.body[:length] = [call := _transfer(self.call, label, each.body[0])]
                # It leaves things on the stack, so it may not move into a subroutine.
                self.known[call] = self.token(call)._replace(movable=False)
        return bool(group)

    def agreements(
        self, pieces: list[Piece], direction: int
    ) -> Iterator[tuple[tuple[Piece, ...], list[_Token]]]:
        """Each group of `pieces`, and what they all start with; or end with, going backwards."""
        tokens = {each: list(map(self.token, each.body[::direction])) for each in pieces}
        for count in range(2, len(pieces) + 1):
            for group in combinations(pieces, count):
                columns = zip(*(tokens[each] for each in group), strict=False)
                yield group, [x[0] for x in takewhile(lambda x: len(set(x)) == 1, columns)]

    def share_an_ending(self) -> bool:
        may_jump = [each for each in self.pieces if each.may_call or not self.jumps_link]
        best: tuple[float, int, tuple[Piece, ...]] = (0, 0, ())
        for group, common in self.agreements(may_jump, -1):
            cycles = self.jump.cycles * sum(each.times for each in group)
            saved = sum(each.size for each in common) * (len(group) - 1)
            gain = -self.goal.weigh(Cost(cycles, len(group) * self.jump.size - saved))
            if gain > best[0]:
                best = gain, len(common), group
        _, length, group = best
        if group:
            times, may_call = sum(x.times for x in group), all(x.may_call for x in group)
            label = Label()
            self.pieces.append(Piece(group[0].body[-length:], label, times, may_call))
            for each in group:
                each.body[-length:] = [_transfer(self.jump, label, each.body[-length])]
        return bool(group)

    def runs(self, body: list[Node], times: int) -> Iterator[_Run]:
        yield _Run(body, list(map(self.token, body)), times)
        for node in body:
            if isinstance(node, Repeat):
                yield from self.runs(node.head, times * node.count)
                yield from self.runs(node.tail, times * (node.count - 1))

    def share_a_run(self) -> bool:
        runs = [run for x in self.pieces if x.may_call for run in self.runs(x.body, x.times)]
        everywhere = [(run, start) for run in runs for start in range(len(run.nodes))]
        best: tuple[float, int, list[_Place]] = (0, 0, [])
        groups = [(everywhere, 0, 0)]  # places that agree, for how many nodes and bytes
        while groups:
            places, length, size = groups.pop()
            self.work += len(places)
            if size > self.call.size and (found := self.gain(places, length, size))[0] > best[0]:
                best = found
            longer: dict[_Token, list[_Place]] = {}
            for run, start in places if length < _LONGEST else ():
                if start + length < len(run.tokens) and run.tokens[start + length].movable:
                    longer.setdefault(run.tokens[start + length], []).append((run, start))
            groups += [
                (group, length + 1, size + token.size)
                for token, group in longer.items()
                if len(group) > 1 and (length or not _extends_backwards(group))
            ]
        _, length, places = best
        if places:
            self.extract(places, length)
        return bool(places)

    def gain(self, places: list[_Place], length: int, size: int) -> tuple[float, int, list[_Place]]:
        """For those of `places` that are apart and are worth a call."""
        overhead = self.call.cycles + self.back.cycles
        total = -self.goal.weigh(Cost(0, size + self.back.size))
        chosen: list[_Place] = []
        for run, start in places:
            gain = -self.goal.weigh(Cost(overhead * run.times, self.call.size - size))
            overlaps = chosen and chosen[-1][0] is run and start < chosen[-1][1] + length
            if gain > 0 and not overlaps:
                chosen.append((run, start))
                total += gain
        return total, length, chosen

    def extract(self, places: list[_Place], length: int) -> None:
        run, start = places[0]
        body = [*run.nodes[start : start + length], Instruction(self.back)]
        times = sum(run.times for run, _ in places)
        label = Label()
        self.pieces.append(Piece(body, label, times, self.target.convention.link is None))
        for run, start in reversed(places):
            run.nodes[start : start + length] = [_transfer(self.call, label, run.nodes[start])]

    def jump_instead_of_calling_last(self) -> None:
        for piece in self.pieces:
            match piece.body[-2:]:
                case [Instruction(opcode=self.call) as call, Instruction(opcode=self.back)]:
                    jump = Instruction(self.jump, immediates=call.immediates, note=call.note)
                    piece.body[-2:] = [jump]


def _transfer(opcode: Opcode, label: Label, replaced: Node) -> Instruction:
    return Instruction(opcode, immediates=(label,), note=replaced.note)


def _extends_backwards(places: list[_Place]) -> bool:
    """Whether the same code comes before each, so that a longer run covers this one."""
    before = {run.tokens[start - 1] if start else None for run, start in places}
    token = before.pop()
    return not before and token is not None and token.movable
