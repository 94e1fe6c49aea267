"""The AVR as a `Target`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import product

from lwcgen.generator.backend import Cost, Environment, Goal
from lwcgen.generator.machine.allocate import Allocation
from lwcgen.generator.machine.ir import LABEL, Instruction, Label, Line, Node, Selection
from lwcgen.generator.machine.select import most_live
from lwcgen.generator.machine.target import Calls, Convention, Dialect, Target, When
from lwcgen.generator.plan.ir import Function, Kind, Operation, operations
from lwcgen.generator.targets.avr import frame, isa
from lwcgen.generator.targets.avr.arithmetic import AvrBuilder
from lwcgen.generator.targets.avr.cores import Core
from lwcgen.generator.targets.avr.pointers import assignments, in_flash
from lwcgen.generator.targets.avr.select import (
    ARGUMENTS,
    ZERO_REGISTER,
    AvrSelector,
    Style,
    compute,
)

_BRANCH_REACH = 126  # bytes, either way
_RELATIVE_REACH = 4094
_SHIFTS = (Kind.SHL, Kind.SHR, Kind.ROTL, Kind.ROTL_BY, Kind.ROTR_BY)
_CROWDED = 9  # values at once, from which the pointers no longer fit in the free registers


class Avr(Target):
    registers = isa.REGISTERS
    limb_widths = (8,)

    def __init__(self, core: Core, environment: Environment) -> None:
        self._core, self._environment = core, environment
        self._choices: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
        self.tables_in_ram = environment.tables_in_ram
        if core.far_flash:
            self.bank_bytes = 1 << 16
        self.convention = Convention(
            register_bits=8,
            arguments=ARGUMENTS,
            return_bytes=core.pc_bytes,
            constants={ZERO_REGISTER: 0},
            special={"RAMPZ": 2},
            separate_flash=True,
        )
        self.dialect = Dialect(_preamble(core, environment), ".progmem.data", pads_sections=True)
        rcall, call, self._ret = isa.calls(core.pc_bytes)
        far = (call, isa.JMP) if core.long_jumps else (rcall, isa.RJMP)
        self.calls = Calls(rcall, _RELATIVE_REACH, far[0], self._ret, isa.RJMP, far[1])

    def cost(self, operation: Operation, goal: Goal) -> Cost:
        if operation.kind is Kind.CONST:
            return Cost(0, 0)
        if operation.address is not None:
            return Cost(2 + in_flash(operation.address.base, self._environment), 2)
        if operation.table is not None:  # the index goes to r30
            return Cost(3 + in_flash(operation.table, self._environment), 4)
        multiplies = self._core.multiplies
        builder = AvrBuilder(goal, self._choices[goal, multiplies, False], multiplies)
        count = len(operation.operands)
        return builder.price(lambda code, operands: compute(code, operation, operands), count)

    def selections(self, function: Function, goal: Goal) -> Iterator[Selection]:
        kinds = {each.kind for each in operations(function.body)}
        live = most_live(function.body)
        crowded = live >= _CROWDED and Kind.LOOKUP in kinds
        multiplying = [True, False] if self._core.multiplies else [False]
        multiplying = multiplying[: 1 + (not kinds.isdisjoint(_SHIFTS))]
        ranked = assignments(function, self._environment, goal)
        if live > len(self.registers.order) - 6:
            ranked = [each for each in ranked if isa.Y not in each.ports.values()]
        masking = [False, True] if live > 12 and kinds & {Kind.AND, Kind.PICK} else [False]
        options = product(*map(enumerate, (ranked, multiplying, (crowded, not crowded), masking)))
        for (_, each), (_, multiplies), (_, pushes), (_, masks) in sorted(
            options, key=lambda option: sum(rank for rank, _ in option)
        ):
            style = Style(each.ports, multiplies, pushes, masks)
            choices = self._choices[goal, multiplies, masks]
            selector = AvrSelector(self._core, self._environment, style, goal, choices)
            yield selector.select(function, each.walks)

    def finish(self, allocation: Allocation, goal: Goal) -> list[Node]:
        return frame.finish(allocation, self._ret)

    def branch(self, when: When, label: Label, distance: int, times: int, taken: int) -> list[Line]:
        if when is not When.ALWAYS and abs(distance) <= _BRANCH_REACH:
            opcode = isa.BREQ if when is When.ZERO else isa.BRNE
            return [Line(Instruction(opcode, immediates=(label,)), times, taken)]
        # Where there is no `jmp`, flash is so small that `rjmp` reaches round its end.
        is_far = abs(distance) > _RELATIVE_REACH - 2 and self._core.long_jumps
        jump = Line(Instruction(isa.JMP if is_far else isa.RJMP, immediates=(label,)), taken)
        if when is When.ALWAYS:
            return [jump]
        over = Label()
        opposite = When.NOT_ZERO if when is When.ZERO else When.ZERO
        skip = self.branch(opposite, over, jump.instruction.opcode.size, times, times - taken)
        return [*skip, jump, Line(Instruction(LABEL, immediates=(over,)), 0)]


def _preamble(core: Core, environment: Environment) -> tuple[str, ...]:
    """Refuses a part on which the code would not run, or would read the wrong flash."""
    wrong = ["!defined(__AVR_HAVE_MOVW__)", "defined(__AVR_XMEGA__)"]
    if core.multiplies:
        wrong.append("!defined(__AVR_HAVE_MUL__)")
    if core.long_jumps:
        wrong.append("!defined(__AVR_HAVE_JMP_CALL__)")
    wrong.append("!" * core.far_flash + "defined(__AVR_HAVE_ELPMX__)")
    return (
        "#if " + " || \\\n    ".join(wrong),
        '#error "This file is for another CPU. Generate it again with the right --arch and --mcu."',
        "#endif",
        # The start-up code copies data to RAM only if something asks for that.
        *["    .global __do_copy_data"] * environment.tables_in_ram,
    )
