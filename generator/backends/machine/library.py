"""A linked library of assembly functions: its figures, its files and its emulator."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property, partial
from itertools import chain

from lwcgen.generator.backends.breakdown import Share, table_share
from lwcgen.generator.backends.interface import Figures, Frame, PairFigures
from lwcgen.generator.backends.machine.allocation.check import check, check_registers
from lwcgen.generator.backends.machine.compile import Assembled
from lwcgen.generator.backends.machine.data import Needs, name_bank, place, table_bytes
from lwcgen.generator.backends.machine.entries import Entry, entry_for_one_block, joined, own_lines
from lwcgen.generator.backends.machine.ir import BakedKeys, Line
from lwcgen.generator.backends.machine.linked import CodeLinker, LinkedCode
from lwcgen.generator.backends.machine.output.emulate import Emulator
from lwcgen.generator.backends.machine.output.listing import ListedFunction, listing
from lwcgen.generator.backends.machine.output.shares import shares_of_code
from lwcgen.generator.backends.machine.output.unwind import unwinding
from lwcgen.generator.backends.machine.scrubbing.scrub import scrubbed
from lwcgen.generator.backends.machine.target import Target
from lwcgen.generator.ir.evaluate import Memory
from lwcgen.generator.ir.nodes import Buffer, Role, Table
from lwcgen.generator.ir.weights import Weights
from lwcgen.generator.records import replace

_SHARED = "Serves several places. Its comments are those of the first."


class AssemblyLibrary:
    """Implements `Library`. All but the linked code is computed only when it is asked for."""

    def __init__(
        self, target: Target, functions: Mapping[Role, Assembled], weights: Weights
    ) -> None:
        self._target = target
        self._functions = {
            role: functions[role] for role in (*Role, *functions) if role in functions
        }
        distinct = list(dict.fromkeys(self._functions.values()))
        traversed = {x for each in distinct for x in each.allocation.selection.traversed}
        self._data = place(
            list(map(self._needs, distinct)), traversed, target, weights.favours_size
        )
        bodies = [name_bank(x.body, x.allocation.selection.data, self._data) for x in distinct]
        linker = CodeLinker([each.function for each in distinct], target, weights)
        self._linked = self._unscrubbed = linker.link(bodies)
        if target.scrubs:
            self._linked = scrubbed(self._linked, bodies, linker)
        self._lines = dict(zip(distinct, self._linked.functions, strict=True))
        self._entry: Entry | None = None
        self._pair: AssemblyLibrary | None = None  # linked apart, and listed in the same file
        encryption = functions.get(Role.ENCRYPT)
        is_pair = encryption is not None and Buffer.SECOND in encryption.function.arguments
        self._one_block = entry_for_one_block(target) if is_pair else None

    def with_pair(self, pair: "AssemblyLibrary") -> "AssemblyLibrary":
        """This library, whose code stays as it is, and the function on two blocks of `pair`."""
        both, role, figures = copy(self), Role.ENCRYPT_PAIR, pair.figures
        own = {each.datum for each in self._data}
        shared = table_bytes([each for each in pair._data if each.datum in own])
        added = PairFigures(
            figures.cycles[role],
            figures.stack_bytes[role],
            figures.flash_bytes - shared,
            max(figures.static_ram_bytes - shared, 0),
        )
        both._pair, both.figures = pair, replace(self.figures, pair=added)
        return both

    def with_entry(
        self, other: "AssemblyLibrary", symbol: str
    ) -> "tuple[AssemblyLibrary, int] | None":
        """This library with the one function of `other` as a second entry, if the two allow it.

        The number is the cycles that this adds to that function.
        """
        if len(self._lines) > 1 or self._entry or self._data or other._data:
            return None
        mine, theirs = ([*x._linked.functions, *x._linked.shared.values()] for x in (self, other))
        if (length := own_lines(mine, theirs)) is None:
            return None
        both = copy(self)
        both._linked = copy(self._linked)
        lines, both._entry = joined(mine[0], theirs[0][:length], symbol, self._target)
        both._linked.functions, both._lines = [lines], dict.fromkeys(self._lines, lines)
        both.figures = replace(
            self.figures, flash_bytes=self.figures.flash_bytes + both._entry.size
        )
        return both, both._entry.cycles

    def _needs(self, function: Assembled) -> Needs:
        """A function that serves both directions reads the baked keys of either."""
        roles = [role for role, each in self._functions.items() if each is function]
        return {
            replace(datum, role=role) if isinstance(datum, BakedKeys) else datum: alignment
            for datum, alignment in function.allocation.selection.data.items()
            for role in roles
        }

    @cached_property
    def figures(self) -> Figures:
        figures = self._figures_of(self._linked)
        if not self._target.scrubs:
            return figures
        plain = self._figures_of(self._unscrubbed)
        return replace(
            figures,
            scrub_cycles={role: figures.cycles[role] - x for role, x in plain.cycles.items()},
            scrub_bytes=figures.flash_bytes - plain.flash_bytes,
        )

    def breakdown(self) -> tuple[Share, ...]:
        shares = list(shares_of_code(self._linked, self._by_role(self._linked)))
        if entry := self._one_block:
            at = next(at for at, each in enumerate(shares) if each.role is Role.ENCRYPT)
            shares.insert(at, Share(Role.ENCRYPT, "pass the block twice", entry.cycles, entry.size))
        tables = [each.datum for each in self._data if isinstance(each.datum, Table)]
        plans = [each.function for each in self._lines]
        shares += [table_share(each, plans) for each in tables]
        if padding := self.figures.flash_bytes - sum(each.flash_bytes for each in shares):
            shares.append(Share(None, "alignment", 0, padding))
        return tuple(shares)

    def _by_role(self, linked: LinkedCode) -> dict[Role, list[Line]]:
        lines = dict(zip(self._lines, linked.functions, strict=True))
        return {role: lines[each] for role, each in self._functions.items()}

    def _figures_of(self, linked: LinkedCode) -> Figures:
        target, lines = self._target, self._by_role(linked)
        data_bytes = table_bytes(self._data)
        code = [*linked.functions, *linked.shared.values()]
        alignment = self._data[0].alignment if data_bytes else 1
        padding = target.padding(code, alignment, data_bytes)
        called = target.convention.return_bytes
        figures = Figures(
            cycles={role: linked.cycles(each) for role, each in lines.items()},
            stack_bytes={role: called + linked.stack_bytes(each) for role, each in lines.items()},
            flash_bytes=linked.size + data_bytes + padding,
            static_ram_bytes=data_bytes if target.tables_in_ram else 0,
            exact=True,
            table_bytes=data_bytes,
            table_alignment=alignment,
        )
        if not (entry := self._one_block):
            return figures
        cycles = figures.cycles[Role.ENCRYPT]
        return replace(
            figures,
            cycles={**figures.cycles, Role.ENCRYPT: entry.cycles + cycles},
            flash_bytes=figures.flash_bytes + entry.size,
            pair=PairFigures(cycles, figures.stack_bytes[Role.ENCRYPT]),
        )

    def run(self, role: Role, memory: Memory) -> None:
        if self._pair and role is Role.ENCRYPT_PAIR:
            return self._pair.run(role, memory)
        owner = role if role in self._functions else Role.ENCRYPT
        function = self._functions[owner]
        plan, lines = function.function, self._lines[function]
        if self._one_block and role is Role.ENCRYPT:
            plan, lines = replace(plan, signature=role.signature), self._one_block.lines + lines
        lines = list(chain(lines, *self._linked.shared.values()))
        return self._emulator.run(role, plan, lines, self.figures.cycles[owner], memory)

    def files(self, frame: Frame) -> dict[str, bytes]:
        parts = [self, *filter(None, [self._pair])]
        data = list({each.datum: each for part in parts for each in part._data}.values())
        routines = movable = [x for each in parts for x in each._routines(each._linked, frame)]
        if self._target.dialect.movable and data:
            moved = ((each, each._linked.position_independent()) for each in parts)
            movable = [x for each, linked in moved for x in each._routines(linked, frame)]
        return listing(self._target, routines, movable, data, frame)

    @cached_property
    def _emulator(self) -> Emulator:
        for function in self._lines:
            check(function.allocation)
        for line in chain(*self._lines.values(), *self._linked.shared.values()):
            check_registers(line.instruction, self._target.registers.reserved)
        return Emulator(self._target, self._data)

    def _routines(self, linked: LinkedCode, frame: Frame) -> list[ListedFunction]:
        routines = list(map(partial(self._routine, frame), self._lines, linked.functions))
        routines += [
            ListedFunction([f"shared_{number}"], _SHARED, lines, exported=False)
            for number, lines in enumerate(linked.shared.values(), 1)
        ]
        pairs = zip(routines, unwinding(linked, self._target), strict=True)
        return [routine._replace(unwinding=directives) for routine, directives in pairs]

    def _routine(self, frame: Frame, function: Assembled, lines: list[Line]) -> ListedFunction:
        roles = [role for role, each in self._functions.items() if each is function]
        names = self._target.registers.names
        *others, last = (
            f"{buffer.value} in {':'.join(names[each] for each in reversed(registers))}"
            for buffer, registers in self._target.convention.places(function.function).items()
        )
        arguments = f"{', '.join(others)} and {last}" if others else last
        cycles, stack = self.figures.cycles[roles[0]], self.figures.stack_bytes[roles[0]]
        entry = self._entry
        if self._one_block and roles == [Role.ENCRYPT]:
            entry = self._one_block._replace(symbol=f"{frame.prefix}_{Role.ENCRYPT.value}")
            roles, cycles = [Role.ENCRYPT_PAIR], cycles - entry.cycles
        summary = f"Takes {arguments}. {cycles} cycles, {stack} bytes of stack."
        return ListedFunction([role.value for role in roles], summary, lines, entry=entry)
