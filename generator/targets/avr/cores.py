"""What each part adds to the common instruction set."""

from dataclasses import dataclass

from lwcgen.dsl.errors import UsageError


@dataclass(frozen=True, slots=True)
class Core:
    multiplies: bool = True
    long_jumps: bool = True  # it has `jmp` and `call`
    far_flash: bool = False  # over 64 KB, read by `elpm`
    pc_bytes: int = 2


CORES = {  # the default first
    "atmega128": Core(far_flash=True),
    "atmega328p": Core(),
    "atmega32u4": Core(),
    "atmega2560": Core(far_flash=True, pc_bytes=3),
    "attiny85": Core(multiplies=False, long_jumps=False),
}


def core_named(mcu: str | None) -> Core:
    if mcu is not None and mcu not in CORES:
        raise UsageError(f"--mcu {mcu} is not supported; --arch avr has {', '.join(CORES)}")
    return CORES[mcu or next(iter(CORES))]
