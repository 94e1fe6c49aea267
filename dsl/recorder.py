"""Makes the nodes of a trace, and lists them in the order in which they were made."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lwcgen.dsl.interpreter import compute
from lwcgen.dsl.ir import Depends, Field, Node, Op, Origin

Table = tuple[int, ...]


class Piece(NamedTuple):
    """`width` bits of `node`, from bit `low` up."""

    node: Node
    low: int
    width: int


def whole(node: Node) -> Piece:
    return Piece(node, 0, node.width)


class Recorder:
    """Folds what is constant, leaves out wires that change nothing, and records the rest."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin  # of the nodes to come
        self.nodes: list[Node] = []
        self._tables: dict[Table, Table] = {}

    def intern(self, table: Iterable[int]) -> Table:
        """The one tuple that stands for all tables equal to this one."""
        entries = tuple(table)
        return self._tables.setdefault(entries, entries)

    def input(self, width: int, depends: Depends, name: str) -> Node:
        return self.record(Node(Op.INPUT, width, (), depends, self.origin, name=name))

    def constant(self, value: int, width: int) -> Node:
        return Node(Op.CONST, width, (), Depends.NOTHING, self.origin, value)

    def operation(self, op: Op, *operands: Node) -> Node:
        """An operation whose result is as wide as its first operand."""
        return self._fold(self._node(op, operands[0].width, operands))

    def through_table(self, op: Op, operand: Node, width: int, table: Table, name: str) -> Node:
        """A `LOOKUP` or a `LINEAR`."""
        node = self._node(op, width, (operand,))
        node.table, node.table_name = table, name
        return self._fold(node)

    def wire(self, pieces: Iterable[Piece]) -> Node:
        """The pieces side by side, least significant first."""
        node = self._wire(pieces)
        if len(node.fields) == 1 and node.width == node.operands[0].width:
            return node.operands[0]
        return self._fold(node)

    def port(self, pieces: Iterable[Piece], name: str = "") -> Node:
        """A wire between bytes and words, which is recorded even if it changes nothing."""
        node = self._wire(pieces)
        node.name = name
        return self.record(node)

    def slice(self, word: Node, low: int, width: int) -> Node:
        return self.wire([Piece(word, low, width)])

    def join(self, words: Sequence[Node]) -> Node:
        """The words side by side, least significant first."""
        return self.wire(map(whole, words))

    def record(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def _wire(self, pieces: Iterable[Piece]) -> Node:
        numbers: dict[Node, int] = {}
        fields: list[Field] = []
        total = 0
        for node, low, width in pieces:
            if not width:
                continue
            total += width
            number = numbers.setdefault(node, len(numbers))
            if fields and (last := fields[-1]).operand == number and last.low + last.width == low:
                fields[-1] = Field(number, last.low, last.width + width)
            else:
                fields.append(Field(number, low, width))
        wire = self._node(Op.WIRE, total, tuple(numbers))
        wire.fields = tuple(fields)
        return wire

    def _node(self, op: Op, width: int, operands: tuple[Node, ...]) -> Node:
        depends = max([operand.depends for operand in operands])
        return Node(op, width, operands, depends, self.origin)

    def _fold(self, node: Node) -> Node:
        if node.depends is not Depends.NOTHING:
            return self.record(node)
        value = compute(node, [operand.value for operand in node.operands])
        return self.constant(value, node.width)
