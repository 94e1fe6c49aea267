"""The `Backend` for any `Target`."""

from collections.abc import Hashable, Mapping

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.compile import Assembled, compile_function
from lwcgen.generator.machine.library import AssemblyLibrary
from lwcgen.generator.machine.target import Target
from lwcgen.generator.plan.ir import Function, Operation, Role

_WORK = 400  # operations allocated for each function, over all tries


class AssemblyBackend:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._costs: dict[Hashable, Cost] = {}

    @property
    def limb_widths(self) -> tuple[int, ...]:
        return self._target.limb_widths

    def cost(self, operation: Operation, limb_bits: int, goal: Goal) -> Cost:
        table, address = operation.table, operation.address
        shape = (
            goal,
            operation.kind,
            len(operation.results),
            len(operation.operands),
            operation.number,
            operation.picks,
            table and (len(table.entries), table.entry_bytes),
            address and (address.base.name, address.size),
        )
        if shape not in self._costs:
            self._costs[shape] = self._target.cost(operation, goal)
        return self._costs[shape]

    def compile(self, function: Function, goal: Goal) -> Assembled:
        return compile_function(function, self._target, goal, _WORK)

    def link(self, functions: Mapping[Role, Assembled], goal: Goal) -> AssemblyLibrary:
        return AssemblyLibrary(self._target, functions, goal)
