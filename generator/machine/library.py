"""The functions of a variant, linked."""

from collections.abc import Mapping
from functools import cached_property

from lwcgen.generator.backend import Figures, Frame, Goal
from lwcgen.generator.machine.check import check, check_registers
from lwcgen.generator.machine.compile import Assembled
from lwcgen.generator.machine.data import Bank, bank_of, place, table_bytes
from lwcgen.generator.machine.emulate import Emulator
from lwcgen.generator.machine.layout import lay_out, size_of
from lwcgen.generator.machine.listing import Routine, listing
from lwcgen.generator.machine.target import Target
from lwcgen.generator.plan.evaluate import Memory
from lwcgen.generator.plan.ir import Role


class AssemblyLibrary:
    """A `backend.Library`."""

    def __init__(self, target: Target, functions: Mapping[Role, Assembled], goal: Goal) -> None:
        self._target = target
        self._functions = {role: functions[role] for role in Role if role in functions}
        self._distinct = list(dict.fromkeys(self._functions.values()))
        needs = [each.allocation.selection.data for each in self._distinct]
        self._data = place(needs, target)
        self._lines = {each: lay_out(each.body, target, each.goal) for each in self._distinct}

    @cached_property
    def figures(self) -> Figures:
        data_bytes = table_bytes(self._data)
        data_bytes += data_bytes % 2  # code starts at an even address
        return Figures(
            cycles={role: each.cycles for role, each in self._functions.items()},
            stack_bytes={role: each.stack_bytes for role, each in self._functions.items()},
            flash_bytes=sum(map(size_of, self._lines.values())) + data_bytes,
            static_ram_bytes=data_bytes if self._target.tables_in_ram else 0,
            exact=True,
        )

    def run(self, role: Role, memory: Memory) -> None:
        function = self._functions[role]
        self._emulator.run(role, self._lines[function], self._bank(function), memory)

    def files(self, frame: Frame) -> dict[str, bytes]:
        routines = [self._routine(each) for each in self._distinct]
        return {f"{frame.prefix}.S": listing(self._target, routines, self._data, frame)}

    @cached_property
    def _emulator(self) -> Emulator:
        for function, lines in self._lines.items():
            check(function.allocation)
            for line in lines:
                check_registers(line.instruction)
        return Emulator(self._target, self._data)

    def _bank(self, function: Assembled) -> Bank | None:
        return bank_of(function.allocation.selection.data, self._data)

    def _routine(self, function: Assembled) -> Routine:
        roles = [role for role, each in self._functions.items() if each is function]
        names = self._target.registers.names
        arguments = [
            f"{buffer.value} in {':'.join(names[each] for each in reversed(registers))}"
            for buffer, registers in zip(
                roles[0].arguments, self._target.convention.arguments, strict=False
            )
        ]
        figures = self.figures
        summary = (
            f"Takes {' and '.join(arguments)}. "
            f"{figures.cycles[roles[0]]} cycles, {figures.stack_bytes[roles[0]]} bytes of stack."
        )
        symbols = [role.value for role in roles]
        return Routine(symbols, summary, self._lines[function], self._bank(function))
