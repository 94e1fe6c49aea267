"""The 16-bit MSP430, with the original CPU and its timings."""

from lwcgen.generator.backend import Environment
from lwcgen.generator.targets.msp430.machine import Msp430


def target(mcu: str | None, environment: Environment) -> Msp430:
    """The code suits every part, so `mcu` changes nothing."""
    return Msp430(environment)
