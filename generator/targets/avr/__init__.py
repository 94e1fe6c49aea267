"""The 8-bit AVR."""

from lwcgen.generator.backend import Environment
from lwcgen.generator.targets.avr.cores import core_named
from lwcgen.generator.targets.avr.machine import Avr


def target(mcu: str | None, environment: Environment) -> Avr:
    return Avr(core_named(mcu), environment)
