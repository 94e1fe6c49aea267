"""A rough count of 6-input LUTs, good enough to choose between netlists of one cipher."""

from math import ceil

from lwcgen.dsl import gf2
from lwcgen.dsl.ir import Op
from lwcgen.generator.hardware.netlist import BITWISE, Bit, Feed, Netlist, Unit

_LUT_INPUTS = 6
_FLIP_FLOP = 0.25  # an FPGA has more of them than it has LUTs


def area(netlist: Netlist) -> float:
    loaded = {*netlist.block, *netlist.running_key}
    total = 0.0
    for register in netlist.registers:
        for bit, feed in zip(register.bits, register.feeds, strict=True):
            total += _FLIP_FLOP + _multiplexer(_choices(feed, bit) + (bit in loaded))
    for unit in (*netlist.units, *netlist.output_units):
        total += logic(unit) + sum(_multiplexer(_choices(feed)) for feed in unit.feeds)
    return total


def logic(unit: Unit) -> float:
    node = unit.node
    if node.op in BITWISE:
        return unit.width / 2  # it often shares a LUT with its neighbour
    if node.op is Op.LOOKUP:
        return unit.width * ceil(len(node.table) / (1 << _LUT_INPUTS))
    if node.op is Op.LINEAR:
        rows = gf2.transpose(node.table, node.width)
        return sum(ceil((row.bit_count() - 1) / (_LUT_INPUTS - 1)) for row in rows)
    if node.op in (Op.ROTL, Op.ROTR):
        return unit.width * (unit.width.bit_length() // 2)
    return unit.width


def _choices(feed: Feed, held: Bit | None = None) -> int:
    """Constants count as one choice, and a flip-flop holds its own value for free."""
    return len({source if isinstance(source, Bit) else 0 for source in feed.values()} - {held})


def _multiplexer(choices: int) -> int:
    return max(ceil((choices - 1) / 3), 0)
