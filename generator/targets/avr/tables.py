"""Decides how look-up tables lie in 256-byte pages, since an index changes r30 alone."""

from collections import Counter
from typing import NamedTuple

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.data import power_of_two
from lwcgen.generator.machine.select import weighted
from lwcgen.generator.plan.ir import Function, Table

PAGE = 256
_FEWEST_JOINED = 3  # two are better left apart, where other functions can share either


class Shelf(NamedTuple):
    """Where a table is: at `offset` in `table`, which lies within one page."""

    table: Table
    offset: int
    alignment: int


def shelve(function: Function, goal: Goal) -> dict[Table, Shelf]:
    """Starting a page saves an addition at each look-up, and wastes the rest of the page.

    Tables that are not worth one are joined, so that r31 stays the same for them all.
    """
    runs: Counter[Table] = Counter()
    sites: Counter[Table] = Counter()
    for operation, times in weighted(function.body):
        if operation.table is not None:
            runs[operation.table] += times
            sites[operation.table] += 1
    shelves = {}
    for table in runs:
        saving = goal.weigh(Cost(runs[table], 2 * sites[table] + table.size - PAGE))
        shelves[table] = Shelf(table, 0, PAGE if saving > 0 else power_of_two(table.size))
    small = [table for table, shelf in shelves.items() if shelf.alignment < PAGE]
    small.sort(key=lambda table: table.entries)
    entries = tuple(entry for table in small for entry in table.entries)
    alignment = power_of_two(len(entries))
    if len(small) >= _FEWEST_JOINED and alignment <= min(PAGE, len(entries) + 4 * len(small)):
        joined, offset = Table(entries, 1, "_".join(table.name for table in small)), 0
        for table in small:
            shelves[table] = Shelf(joined, offset, alignment)
            offset += table.size
    return shelves
