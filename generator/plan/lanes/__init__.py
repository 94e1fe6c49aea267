"""Loops over cells, with the state in memory.

A round does the same to many cells, but registers cannot be indexed, so rolling alone leaves every
cell its own code. Here alike and independent pieces of a round become the lanes of a loop, and what
passes from one loop to the next lives in scratch memory. Where a loop cannot step through memory
evenly, as across a permutation, it follows a table.
"""

from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.ir import Statement
from lwcgen.generator.plan.lanes.cutting import cut
from lwcgen.generator.plan.lanes.homes import find_homes
from lwcgen.generator.plan.lanes.residence import settle
from lwcgen.generator.plan.lanes.writing import write

_MOST_SCRATCH_BYTES = 256  # so that a byte can index it


def loop_over_lanes(body: list[Statement], costs: Costs) -> tuple[list[Statement], int]:
    """A rolled plan with loops over its cells, and the bytes of scratch memory that they need."""
    units = cut(body, costs)
    homes = find_homes(units, settle(units, costs), costs)
    size = max(homes.values(), default=-1) + 1
    size *= costs.limb_bits // 8
    if size > _MOST_SCRATCH_BYTES:
        return body, 0
    return write(units, homes, costs.limb_bits // 8), size
