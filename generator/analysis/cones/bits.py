"""A trace as a graph of single bits, in which wires, shifts and masks leave no mark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from lwcgen.dsl.ir import Depends, Node, Op

ZERO, ONE = 0, 1  # the first two signals
OUTSIDE = -1  # a reader that no cone can contain
_WIDEST_PART = 6  # a wider table is an S-box of its own, and not part of one


class Role(Enum):
    OPAQUE = auto()  # an input, a sum, or where the key meets the block
    LINEAR = auto()
    CONSTANT = auto()  # XOR with a bit of a constant, which may differ from round to round
    NONLINEAR = auto()


class Signal(NamedTuple):
    """Bit `bit` of `node` is where the signal first appears."""

    role: Role
    operands: tuple[int, ...]
    node: Node
    bit: int
    depends: Depends


class BitGraph:
    """Signals are numbered in order of execution. Only those that `results` need have readers."""

    def __init__(self, nodes: Sequence[Node], results: Iterable[Node]) -> None:
        self.nodes = nodes
        self.positions = {node: position for position, node in enumerate(nodes)}
        self.signals = [Signal(Role.OPAQUE, (), nodes[0], 0, Depends.NOTHING)] * 2
        self._bits: dict[Node, list[int]] = {}
        escaping = list(results)
        for node in nodes:
            if _is_transparent(node):
                self._bits[node] = self._blast(node)
            else:
                self.bits(node)
                escaping += node.operands
        self.readers = self._readers(escaping)

    def bits(self, node: Node) -> list[int]:
        if node.op is Op.CONST:
            return [node.value >> bit & 1 for bit in range(node.width)]
        if node not in self._bits:
            self._bits[node] = [
                self._add(Signal(Role.OPAQUE, (), node, bit, node.depends))
                for bit in range(node.width)
            ]
        return self._bits[node]

    def position(self, signal: int) -> int:
        """Of the node that makes the signal; negative if that is in another trace."""
        return self.positions.get(self.signals[signal].node, -1)

    def feeds(self, sources: Iterable[int], targets: Iterable[int]) -> bool:
        """Whether a node that makes one of `targets` needs one that makes one of `sources`."""
        makers = {self.signals[source].node for source in sources}
        first = min(self.positions[node] for node in makers)
        waiting = [self.signals[target].node for target in targets]
        seen = set()
        while waiting:
            node = waiting.pop()
            if node not in seen and self.positions.get(node, -1) >= first:
                seen.add(node)
                waiting += node.operands
        return not seen.isdisjoint(makers)

    def _readers(self, escaping: list[Node]) -> list[list[int]]:
        escapes = {signal for node in dict.fromkeys(escaping) for signal in self.bits(node)}
        readers = [[OUTSIDE] if signal in escapes else [] for signal in range(len(self.signals))]
        for signal in reversed(range(len(readers))):
            if readers[signal]:
                role, operands, *_ = self.signals[signal]
                for operand in operands:
                    readers[operand].append(OUTSIDE if role is Role.OPAQUE else signal)
        return readers

    def _blast(self, node: Node) -> list[int]:
        operands = [self.bits(operand) for operand in node.operands]
        if node.op is Op.WIRE:
            return [s for i, low, width in node.fields for s in operands[i][low : low + width]]
        if node.op is Op.LOOKUP:
            cell = tuple(operands[0])
            return [self._gate(Role.NONLINEAR, cell, node, bit) for bit in range(node.width)]
        if node.op is Op.NOT:
            operands.append([ONE] * node.width)
        has_constant = any(operand.op is Op.CONST for operand in node.operands)
        return [
            self._bitwise(node, bit, pair, has_constant)
            for bit, pair in enumerate(zip(*operands, strict=True))
        ]

    def _bitwise(self, node: Node, bit: int, pair: tuple[int, ...], has_constant: bool) -> int:
        low, high = sorted(pair)
        if node.op in (Op.AND, Op.OR):
            if low > ONE and low != high:
                return self._gate(Role.NONLINEAR, pair, node, bit)
            absorbing = ZERO if node.op is Op.AND else ONE
            return absorbing if absorbing in pair else high
        if high <= ONE or low == high:
            return low ^ high
        if low == ZERO and not has_constant:
            return high
        return self._gate(Role.CONSTANT if has_constant else Role.LINEAR, pair, node, bit)

    def _gate(self, role: Role, operands: tuple[int, ...], node: Node, bit: int) -> int:
        sides = {self.signals[operand].depends for operand in operands if operand > ONE}
        role = role if len(sides) == 1 else Role.OPAQUE
        return self._add(Signal(role, operands, node, bit, max(sides, default=node.depends)))

    def _add(self, signal: Signal) -> int:
        self.signals.append(signal)
        return len(self.signals) - 1


def is_nonlinear(node: Node) -> bool:
    """Whether `node` can be the reason for a cone."""
    if node.op is Op.LOOKUP:
        return node.operands[0].width <= _WIDEST_PART
    return node.op in (Op.AND, Op.OR) and all(each.op is not Op.CONST for each in node.operands)


def _is_transparent(node: Node) -> bool:
    if node.op is Op.WIRE:  # the declared words stay the only readers of the input
        return all(operand.op is not Op.INPUT for operand in node.operands)
    return node.op in (Op.NOT, Op.XOR, Op.AND, Op.OR) or is_nonlinear(node)
