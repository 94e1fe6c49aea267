"""A function that has been planned and estimated, but not compiled."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.finish import finish
from lwcgen.generator.plan.ir import Operation, Role, tables_of
from lwcgen.generator.plan.roll import Roller, Rolling
from lwcgen.generator.plan.text import fingerprint


@dataclass(eq=False)
class Draft:
    """One function as a straight line."""

    line: list[Operation]
    costs: Costs

    @cached_property
    def roller(self) -> Roller:
        return Roller(self.line, self.costs)

    @cached_property
    def cycles(self) -> float:
        return self.costs.of_line(self.line).cycles + self.costs.of_spills(self.line).cycles

    @cached_property
    def rolled(self) -> dict[Hashable, float]:
        """The bytes of its code and of each table, under keys that equal ones share."""
        rolling = Rolling(tight=self.costs.goal.favours_size)
        body = finish(self.roller, rolling, Role.ENCRYPT, self.costs.limb_bits).body
        code = self.costs.bytes_of(body)
        return {fingerprint(body): code} | {table: table.size for table in tables_of(body)}
