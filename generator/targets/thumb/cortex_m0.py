"""The Cortex-M0, where an instruction's time does not depend on its neighbours."""

from lwcgen.generator.backend import Cost, Environment
from lwcgen.generator.machine.ir import mask_of
from lwcgen.generator.machine.registers import RegisterFile
from lwcgen.generator.targets.thumb.core import Core
from lwcgen.generator.targets.thumb.isa import NAMES
from lwcgen.generator.targets.thumb.machine import Thumb

# The high registers can do little but move, so they serve as the first spill slots.
_REGISTERS = RegisterFile(NAMES, tuple(range(8)), mask_of(range(4, 12)), Cost(2, 0), patience=3)

CORE = Core(
    name="cortex-m0",
    wide=False,
    registers=_REGISTERS,
    refill=2,
    straddling=0,
    cycles=lambda _, instruction: instruction.opcode.cycles,
)


def target(mcu: str | None, environment: Environment) -> Thumb:
    return Thumb(CORE, environment)
