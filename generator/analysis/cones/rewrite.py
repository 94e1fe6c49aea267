"""Replaces nodes of traces, and keeps all the others in their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from lwcgen.dsl import gf2
from lwcgen.dsl.interpreter import compute
from lwcgen.dsl.ir import Node, Op, Routine
from lwcgen.dsl.recorder import Piece, Recorder
from lwcgen.generator.analysis.cones.bits import ONE, BitGraph, is_nonlinear
from lwcgen.generator.analysis.cones.growth import Cone, find_cones

Traces = tuple[tuple[Node, ...], tuple[Routine, ...]]  # a schedule, and routines that read it

_Table = tuple[int, ...]
_Shapes = dict[_Table, tuple[list[int], list[int], _Table]]
_NEARBY = 64  # nodes, within which a cell is looked for


def tabulate(schedule: tuple[Node, ...], routines: Sequence[Routine]) -> Traces:
    """Afterwards each S-box that was a formula is a `LOOKUP` between wires."""
    shapes: _Shapes = {}

    def rewrite(copier: _Copier, nodes: Sequence[Node], results: Sequence[Node]) -> bool:
        if not any(map(is_nonlinear, nodes)):
            return False
        graph = BitGraph(nodes, results)
        if cones := find_cones(graph):
            _Tabulator(graph, cones, copier, shapes).run()
        return bool(cones)

    return _rewrite_all(schedule, routines, rewrite)


def linearise(schedule: tuple[Node, ...], routines: Sequence[Routine]) -> Traces:
    """Afterwards what is affine looks it.

    An affine `LOOKUP` becomes a `LINEAR` and an XOR with a constant. An OR of words that have no
    bit in common, as in a rotation spelled with shifts, becomes an XOR.
    """

    def rewrite(copier: _Copier, nodes: Sequence[Node], _: Sequence[Node]) -> bool:
        affine = {n: images for n in nodes if n.op is Op.LOOKUP and (images := _images(n.table))}
        joins = _disjoint_ors(nodes)
        if not affine and not joins:
            return False
        for node in nodes:
            if node not in affine:
                copier.copy(node, replace(node, op=Op.XOR) if node in joins else node)
                continue
            made = copier.copy(node, replace(node, op=Op.LINEAR, table=affine[node]))
            if node.table[0]:
                constant = copier.recorder.constant(node.table[0], node.width)
                copier.renamed[node] = copier.recorder.operation(Op.XOR, made, constant)
        return True

    return _rewrite_all(schedule, routines, rewrite)


@cache
def _images(table: _Table) -> _Table | None:
    images = tuple(table[1 << bit] ^ table[0] for bit in range(len(table).bit_length() - 1))
    is_affine = all(gf2.apply(images, x) ^ table[0] == entry for x, entry in enumerate(table))
    return images if is_affine else None


def _disjoint_ors(nodes: Sequence[Node]) -> set[Node]:
    possible: dict[Node, int] = {}  # the bits that can be set, where that is not all of them
    found = set()
    for node in nodes:
        masks = [
            each.value if each.op is Op.CONST else possible.get(each, (1 << each.width) - 1)
            for each in node.operands
        ]
        if node.op in (Op.WIRE, Op.AND, Op.OR):
            possible[node] = compute(node, masks)
        elif node.op is Op.XOR:
            possible[node] = masks[0] | masks[1]
        if node.op is Op.OR and not masks[0] & masks[1]:
            found.add(node)
    return found


class _Copier:
    """Records a new trace, in which `renamed` nodes stand for old ones."""

    def __init__(self, first: Node, renamed: dict[Node, Node]) -> None:
        self.recorder = Recorder(first.origin)
        self.renamed = renamed

    def __getitem__(self, node: Node) -> Node:
        return self.renamed.get(node, node)

    def copy(self, node: Node, changed: Node | None = None) -> Node:
        made = changed or node
        operands = tuple(self[operand] for operand in made.operands)
        if operands != made.operands:
            made = replace(made, operands=operands)
        self.recorder.origin = node.origin
        self.renamed[node] = self.recorder.record(made)
        return made


def _rewrite_all(
    schedule: tuple[Node, ...],
    routines: Sequence[Routine],
    rewrite: Callable[[_Copier, Sequence[Node], Sequence[Node]], bool],
) -> Traces:
    """`rewrite` records a whole new trace and returns true, or does nothing."""
    renamed: dict[Node, Node] = {}

    def one(nodes: tuple[Node, ...], results: Sequence[Node]) -> tuple[Node, ...]:
        copier = _Copier(nodes[0], renamed)
        if rewrite(copier, nodes, results):
            return _needed(copier.recorder.nodes, (copier[node] for node in (nodes[0], *results)))
        copies = tuple(map(copier.copy, nodes))
        return nodes if copies == nodes else copies

    if schedule:
        read = {operand for each in routines for node in each.nodes for operand in node.operands}
        schedule = one(schedule, [node for node in schedule if node in read])
    rewritten = []
    for routine in routines:
        nodes = one(routine.nodes, [routine.result])
        same = nodes is routine.nodes
        rewritten.append(routine if same else Routine(nodes[0], nodes, renamed[routine.result]))
    return schedule, tuple(rewritten)


def _needed(nodes: Sequence[Node], results: Iterable[Node]) -> tuple[Node, ...]:
    needed = set(results)
    for node in reversed(nodes):
        if node in needed:
            needed.update(node.operands)
    return tuple(node for node in nodes if node in needed)


class _Tabulator:
    """A cone's look-up goes just before the first node that made one of its outputs."""

    def __init__(
        self, graph: BitGraph, cones: Sequence[Cone], copier: _Copier, shapes: _Shapes
    ) -> None:
        self._graph = graph
        self._copier = copier
        self._shapes = shapes
        self._members = frozenset().union(*(cone.members for cone in cones))
        self._hidden = self._members.difference(*(cone.outputs for cone in cones))
        self._looked_up: dict[int, Piece] = {}
        self._due: dict[Node, list[Cone]] = defaultdict(list)
        for cone in cones:
            self._due[graph.signals[cone.outputs[0]].node].append(cone)

    def run(self) -> None:
        graph, copier = self._graph, self._copier
        homes = {graph.signals[member].node for member in self._members}
        for node in graph.nodes:
            copier.recorder.origin = node.origin
            for cone in self._due.get(node, ()):
                self._look_up(cone)
            copier.copy(node)
            if node in homes or not self._hidden.isdisjoint(graph.bits(node)):
                pieces = [self._piece(signal) for signal in graph.bits(node)]
                copier.renamed[node] = wire = copier.recorder.port(pieces, node.name)
                wire.depends = node.depends

    def _look_up(self, cone: Cone) -> None:
        recorder = self._copier.recorder
        if cone.table not in self._shapes:
            self._shapes[cone.table] = self._natural_shape(cone)
        inputs, outputs, table = self._shapes[cone.table]
        cell = recorder.wire(self._piece(cone.inputs[index]) for index in inputs)
        lookup = recorder.through_table(Op.LOOKUP, cell, len(outputs), table, "formula")
        for bit, index in enumerate(outputs):
            self._looked_up[cone.outputs[index]] = Piece(lookup, bit, 1)

    def _piece(self, signal: int) -> Piece:
        if signal in self._looked_up:
            return self._looked_up[signal]
        if signal <= ONE or signal in self._hidden or not self._graph.readers[signal]:
            return Piece(self._copier.recorder.constant(int(signal == ONE), 1), 0, 1)
        source = self._graph.signals[signal]
        return Piece(self._copier[source.node], source.bit, 1)

    def _natural_shape(self, cone: Cone) -> tuple[list[int], list[int], _Table]:
        """The order of inputs and outputs in which the author holds them, and the table for it."""
        nodes, position = self._graph.nodes, self._graph.position
        start, end = position(min(cone.members)), position(cone.outputs[-1])
        inputs = self._as_held(cone.inputs, reversed(nodes[max(start - _NEARBY, 0) : start]))
        outputs = self._as_held(cone.outputs, nodes[end : end + _NEARBY])
        spread = [1 << index for index in inputs]
        gather = [1 << outputs.index(index) for index in range(len(outputs))]
        entries = (cone.table[gf2.apply(spread, x)] for x in range(len(cone.table)))
        return inputs, outputs, tuple(gf2.apply(gather, entry) for entry in entries)

    def _as_held(self, signals: Sequence[int], nodes: Iterable[Node]) -> list[int]:
        """Indices of `signals`, by their place in the first node that has them all, or by age."""
        words = map(self._graph.bits, nodes)
        word = next((bits for bits in words if set(signals) <= set(bits)), sorted(signals))
        return sorted(range(len(signals)), key=lambda index: word.index(signals[index]))
