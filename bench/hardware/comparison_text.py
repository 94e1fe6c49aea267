"""The comparison as a table, with what a reader has to know about it."""

import textwrap
from collections.abc import Iterator
from dataclasses import astuple

from lwcgen.bench.hardware.comparison import Comparison, Row
from lwcgen.bench.hardware.result import ICE40
from lwcgen.bench.tables import Cell, text_table

_HEADS = ("cipher", "design", "bus", "program", "data", "table", "cycles", "LUTs", "MHz")
_RATES = ("Mbit/s", "kbit/s/LUT")
_COLUMNS = 100


def as_text(comparison: Comparison) -> str:
    rows = comparison.rows
    has_energy = any(row.milliwatts for row in rows)
    heads = [*_HEADS, *_RATES, *["nJ/bit"] * has_energy]
    table = text_table(heads, [_cells(row)[: len(heads)] for row in rows])
    notes = (textwrap.fill(note, _COLUMNS) for note in _notes(comparison))
    return "\n".join([table, "", *notes])


def _cells(row: Row) -> list[Cell]:
    return [
        row.instance,
        "paper's " * row.is_published + row.design,
        row.bus_width,
        *(astuple(row.memories) if row.memories else [None] * 3),
        row.cycles_per_block,
        row.luts,
        row.mhz and round(row.mhz),
        row.mbps,
        row.mbps_per_lut and 1000 * row.mbps_per_lut,
        row.nanojoules_per_bit,
    ]


def _notes(comparison: Comparison) -> Iterator[str]:
    settings, rows = comparison.settings, comparison.rows
    measured = [(row, row.measured) for row in rows if row.measured]
    tools = {name: version for _, result in measured for name, version in result.tools.items()}
    clock = "is the one given" if settings.mhz else f"is nextpnr's, on an {ICE40}"
    yield (
        "Memories are in bytes. Cycles are for one block of a stream, with the key loaded. LUTs "
        "are Yosys's for a Xilinx 7-series, with all memories and no block RAM. The frequency "
        f"{clock}. Measured with {', '.join(' '.join(each) for each in tools.items())}."
    )
    if any(row.milliwatts for row in rows):
        yield "Energy is the power that you gave, divided by the throughput."
    if any(row.is_published for row in rows):
        yield (
            "The paper is by Diehl et al. It used Vivado and a Kintex-7, so its LUTs compare only "
            "roughly, and its frequencies and throughputs do not."
        )
    for row, result in measured:
        if row.mhz is None:
            yield f"{row.instance}, {row.design} was not placed: {result.not_placed}."
