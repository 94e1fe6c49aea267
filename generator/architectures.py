"""The values of --arch, --mcu and --lang, and which of them go together."""

from dataclasses import dataclass
from typing import Literal

from lwcgen.dsl.errors import UsageError

Language = Literal["asm", "c", "llvm", "verilog"]


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    flash_bytes: int
    ram_bytes: int


@dataclass(frozen=True, slots=True)
class Architecture:
    name: str
    summary: str
    languages: tuple[Language, ...]  # the default first
    alignment: int  # what --aligned promises, in bytes
    parts: tuple[Part, ...] = ()  # the default first

    def part(self, mcu: str | None) -> Part | None:
        if mcu is None:
            return self.parts[0] if self.parts else None
        for part in self.parts:
            if part.name == mcu:
                return part
        if not self.parts:
            raise UsageError(f"--arch {self.name} takes no --mcu: its code suits every such part")
        names = ", ".join(part.name for part in self.parts)
        raise UsageError(f"--mcu {mcu} is not supported; --arch {self.name} has {names}")

    def language(self, lang: Language | None) -> Language:
        if lang is not None and lang not in self.languages:
            choices = " or ".join(self.languages)
            raise UsageError(f"--arch {self.name} has no --lang {lang}; choose {choices}")
        return lang or self.languages[0]


_AVR_PARTS = (
    Part("atmega128", 128 * 1024, 4096),
    Part("atmega328p", 32 * 1024, 2048),
    Part("atmega32u4", 32 * 1024, 2560),
    Part("atmega2560", 256 * 1024, 8192),
    Part("attiny85", 8 * 1024, 512),
)
_MSP430_PARTS = (Part("msp430f1611", 48 * 1024, 10 * 1024),)

ARCHITECTURES = {
    each.name: each
    for each in (
        Architecture("avr", "8-bit AVR", ("asm", "c", "llvm"), 1, _AVR_PARTS),
        Architecture("msp430", "16-bit MSP430", ("asm", "c", "llvm"), 2, _MSP430_PARTS),
        Architecture("cortex-m3", "ARMv7-M", ("asm", "c", "llvm"), 4),
        Architecture("cortex-m0", "ARMv6-M", ("asm", "c", "llvm"), 4),
        Architecture("x86-64", "scalar code for a PC", ("c", "llvm"), 1),
        Architecture("portable", "C99 for any CPU", ("c",), 4),
        Architecture("verilog", "a core for an FPGA or a chip", ("verilog",), 1),
    )
}
