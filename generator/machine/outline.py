"""Shares finished code: common beginnings and repeated runs by a call, endings by a jump.

All are greedy, and do only what the goal finds worth its cycles.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile
from typing import NamedTuple

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.ir import (
    Instruction,
    Label,
    Node,
    Opcode,
    Repeat,
    instructions,
    rewrite,
)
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
    piece: Piece
    nodes: list[Node]
    tokens: list[_Token]
    times: int


_Place = tuple[_Run, int]


def outline(functions: Sequence[list[Node]], target: Target, goal: Goal) -> list[Piece]:
    """The functions in their order, then what they share."""
    calls = target.calls
    size = sum(size_of(lay_out(body, target, goal)) for body in functions)
    if goal.cycles_per_byte * size < 2 * calls.near.cycles + calls.back.cycles:
        return [Piece(body) for body in functions]
    pieces = [Piece(rewrite(body, list), may_call=target.may_call(body)) for body in functions]
    outliner = _Outliner(pieces, target, calls, size <= calls.reach, goal)
    while outliner.share_a_beginning():
        pass
    while outliner.share_an_ending():
        pass
    while outliner.work < _WORK and outliner.share_a_run():
        pass
    outliner.take_back_single_calls()
    outliner.end_subroutines()
    return pieces


class _Outliner:
    def __init__(
        self, pieces: list[Piece], target: Target, calls: Calls, near: bool, goal: Goal
    ) -> None:
        self.pieces, self.target, self.goal = pieces, target, goal
        self.call, self.jump = (
            (calls.near, calls.near_jump) if near else (calls.far, calls.far_jump)
        )
        self.back, self.jumps_link, self.nesting = calls.back, calls.jumps_link, calls.nesting
        self.subroutines: list[Piece] = []
        self.numbers: dict[Hashable, int] = {}
        self.known: dict[Instruction, _Token] = {}
        self.leaves: set[Piece] = set()  # the subroutines that call no other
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
            self.known[node] = _Token(self.number(key), opcode.size, not opcode.anchored)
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

    def runs(self, piece: Piece, body: list[Node], times: int) -> Iterator[_Run]:
        yield _Run(piece, body, list(map(self.token, body)), times)
        for node in body:
            if isinstance(node, Repeat):
                yield from self.runs(piece, node.head, times * node.count)
                yield from self.runs(piece, node.tail, times * (node.count - 1))

    def share_a_run(self) -> bool:
        runs = [run for x in self.pieces if x.may_call for run in self.runs(x, x.body, x.times)]
        self.leaves = {each for each in self.subroutines if not self.has_calls(each.body)}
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
        if self.nesting and chosen and total > 0:
            run, start = chosen[0]
            if _is_framed(nodes := run.nodes[start : start + length]) and self.has_calls(nodes):
                return 0, length, []
            savers = {x.piece for x, _ in chosen if x.piece in self.leaves}
            count = len(savers) + self.has_calls(nodes[:-1])
            total -= count * self.goal.weigh(Cost(0, self.nesting[0].size))
        return total, length, chosen

    def has_calls(self, body: list[Node]) -> bool:
        return any(each.opcode is self.call for each, _ in instructions(body))

    def extract(self, places: list[_Place], length: int) -> None:
        run, start = places[0]
        body = [*run.nodes[start : start + length], Instruction(self.back)]
        times = sum(run.times for run, _ in places)
        label = Label()
        nests = not _is_framed(body)
        self.pieces.append(Piece(body, label, times, may_call=nests))
        self.subroutines.append(self.pieces[-1])
        for run, start in reversed(places):
            call = _transfer(self.call, label, run.nodes[start])
            run.nodes[start : start + length] = [call]
            self.known[call] = self.token(call)._replace(movable=nests)

    def take_back_single_calls(self) -> None:
        """A later, longer subroutine may have taken in all calls of an earlier one."""
        for piece in self.subroutines[::-1]:
            places = [
                (run.nodes, index)
                for each in self.pieces
                for run in self.runs(each, each.body, 1)
                for index, node in enumerate(run.nodes)
                if isinstance(node, Instruction) and node.immediates == (piece.label,)
            ]
            if len(places) == 1:
                ((nodes, index),) = places
                nodes[index : index + 1] = piece.body[:-1]
                self.pieces.remove(piece)
                self.subroutines.remove(piece)

    def end_subroutines(self) -> None:
        """A last call becomes a jump, unless a link register has to be saved for other calls."""
        for piece in self.pieces:
            body = piece.body
            returned_to = body if self.jumps_link else body[:-2] + _loops(body[-2:])
            if self.nesting and piece in self.subroutines and self.has_calls(returned_to):
                saving, returning = map(Instruction, self.nesting)
                body[:] = [saving, *body[:-1], returning]
            match body[-2:]:
                case [Instruction(opcode=self.call) as call, Instruction(opcode=self.back)]:
                    body[-2:] = [Instruction(self.jump, immediates=call.immediates, note=call.note)]


def _is_framed(body: list[Node]) -> bool:
    return any(each.opcode.framed for each, _ in instructions(body))


def _loops(body: list[Node]) -> list[Node]:
    return [node for node in body if isinstance(node, Repeat)]


def _transfer(opcode: Opcode, label: Label, replaced: Node) -> Instruction:
    return Instruction(opcode, immediates=(label,), note=replaced.note)


def _extends_backwards(places: list[_Place]) -> bool:
    """Whether the same code comes before each, so that a longer run covers this one."""
    before = {run.tokens[start - 1] if start else None for run, start in places}
    token = before.pop()
    return not before and token is not None and token.movable
