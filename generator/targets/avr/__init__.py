"""The 8-bit AVR."""

from lwcgen.generator.backend import Environment
from lwcgen.generator.targets.avr.cores import CORES
from lwcgen.generator.targets.avr.machine import Avr
from lwcgen.toolchain.parts import core_of


def target(mcu: str | None, environment: Environment) -> Avr:
    return Avr(CORES[core_of("avr", mcu)], environment)
