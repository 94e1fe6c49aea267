"""A whole library for a scheme, and its figures."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from lwcgen.dsl.schemes.planning.program import Call, Expand, Procedure, Run
from lwcgen.generator.outputs.schemes.glue import Glue
from lwcgen.generator.outputs.schemes.linkage import Linkage
from lwcgen.generator.outputs.schemes.tally import USUAL_LENGTHS, tally
from lwcgen.generator.search.objective import CostVector


class Build(Struct, frozen=True, dict=True):
    linkage: Linkage
    glue: Glue

    @property
    def whole(self) -> list[Procedure]:
        return self.linkage.program.for_whole_messages

    @property
    def flash_bytes(self) -> int:
        parts = sum(each.figures.flash_bytes for each in self.linkage.libraries)
        return self.glue.flash_bytes + parts + self.padding

    @property
    def padding(self) -> int:
        """Between the tables of its parts, if their files are linked in alphabetical order."""
        end = padding = 0
        for figures in (each.figures for each in self.linkage.libraries):
            gap = -end % figures.table_alignment
            end, padding = end + gap + figures.table_bytes, padding + gap
        return padding

    @property
    def static_ram_bytes(self) -> int:
        return sum(each.figures.static_ram_bytes for each in self.linkage.libraries)

    @property
    def is_exact(self) -> bool:
        return self.glue.is_exact and all(each.figures.exact for each in self.linkage.libraries)

    def cycles(self, procedure: Procedure, lengths: Mapping[str, int] = USUAL_LENGTHS) -> int:
        calls = (
            times * self.linkage.callee(statement, procedure).cycles
            for statement, times in tally(procedure, lengths).statements.items()
            if isinstance(statement, Run | Expand | Call)
        )
        return self.glue.cycles(procedure, lengths) + sum(calls)

    @cached_property
    def cost(self) -> CostVector:
        """A cycle budget applies to the slowest of the functions, on the usual message."""
        cycles = [self.cycles(each) for each in self.whole]
        stack = max(map(self.glue.stack_bytes, self.whole))
        ram = self.linkage.keys_bytes + self.static_ram_bytes + stack
        return CostVector(sum(cycles), self.flash_bytes, ram, max(cycles))
