"""The spec's S-boxes and matrices, and its rotations by a word, as Verilog functions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from lwcgen.dsl import gf2
from lwcgen.dsl.ir import Node, Op
from lwcgen.generator.hardware.words import literal
from lwcgen.generator.source.names import identifier

_CASE_COLUMNS = 88


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    width: int
    inputs: dict[str, int]  # their widths
    body: list[str]


class Functions:
    def __init__(self) -> None:
        self.made: dict[Hashable, Function] = {}

    def of(self, node: Node) -> Function:
        key = (node.op, node.width, node.table)
        if key not in self.made:
            self.made[key] = self._make(node)
        return self.made[key]

    def _make(self, node: Node) -> Function:
        width = node.operands[0].width
        if node.op is Op.LOOKUP:
            name = self._unique(f"sbox_{identifier(node.table_name)}")
            return table_function(name, width, node.width, node.table)
        if node.op is Op.LINEAR:
            return _matrix(self._unique(f"matrix_{identifier(node.table_name)}"), node)
        return _rotation(f"{node.op.value}{width}", width, leftwards=node.op is Op.ROTL)

    def _unique(self, name: str) -> str:
        while any(function.name == name for function in self.made.values()):
            name += "_"
        return name


def table_function(name: str, index_width: int, width: int, entries: Sequence[int]) -> Function:
    digits = -(-index_width // 4), -(-width // 4)
    cases = [
        f"{index_width}'h{index:0{digits[0]}x}: {name} = {width}'h{entry:0{digits[1]}x};"
        for index, entry in enumerate(entries)
    ]
    to_a_line = next(n for n in (4, 2, 1) if n * (len(cases[0]) + 1) <= _CASE_COLUMNS or n == 1)
    lines = [" ".join(cases[at : at + to_a_line]) for at in range(0, len(cases), to_a_line)]
    if len(entries) < 1 << index_width:
        lines.append(f"default: {name} = {literal(0, width)};")
    body = ["case (index)", *(f"    {line}" for line in lines), "endcase"]
    return Function(name, width, {"index": index_width}, body)


def _matrix(name: str, node: Node) -> Function:
    width = node.operands[0].width
    rows = enumerate(gf2.transpose(node.table, node.width))
    lines = [f"    {name}[{place}] = ^(column & {literal(row, width)});" for place, row in rows]
    return Function(name, node.width, {"column": width}, ["begin", *lines, "end"])


def _rotation(name: str, width: int, leftwards: bool) -> Function:
    stages = width.bit_length() - 1
    lines = [f"    {name} = word;"]
    for stage in range(stages):
        cut = width - (1 << stage) if leftwards else 1 << stage
        turned = f"{{{name}[{cut - 1}:0], {name}[{width - 1}:{cut}]}}"
        lines.append(f"    if (amount[{stage}]) {name} = {turned};")
    inputs = {"word": width} | ({"amount": stages} if stages else {})
    return Function(name, width, inputs, ["begin", *lines, "end"])
