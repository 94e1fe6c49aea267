"""What the scrubbing code of `templates/firmware.c.j2` costs a C function."""

from typing import NamedTuple

# Below a core function's frame, for what a compiler pushes in passing.
MARGIN_BYTES = 4


class _Price(NamedTuple):
    cycles: int
    cycles_per_byte: float
    code_bytes: int
    stack_bytes: int  # for the call of the function that does the work


_PRICES = {
    "avr": _Price(27, 6, 52, 2),
    "msp430": _Price(18, 3, 32, 2),
    "cortex-m3": _Price(20, 0.75, 40, 16),
    "cortex-m0": _Price(26, 0.9, 40, 16),
}


class Scrub(NamedTuple):
    cycles: int = 0
    code_bytes: int = 0
    stack_bytes: int = 0


def estimate_scrub(arch: str, stack_bytes: int) -> Scrub:
    price = _PRICES[arch]
    cycles = price.cycles + round(price.cycles_per_byte * (stack_bytes + MARGIN_BYTES))
    return Scrub(cycles, price.code_bytes, price.stack_bytes + MARGIN_BYTES)
