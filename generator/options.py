"""What a user may ask of the generator. A knob left at None is set by the search."""

from dataclasses import dataclass, field
from typing import Literal

Profile = Literal["speed", "size", "balanced"]


@dataclass(frozen=True, slots=True)
class Options:
    arch: str
    mcu: str | None = None
    lang: Literal["asm", "c", "llvm"] | None = None
    profile: Profile = "balanced"
    max_flash: int | None = None
    max_ram: int | None = None
    max_cycles: int | None = None
    only: Literal["encrypt", "decrypt"] | None = None
    technique: Literal["words", "tables", "sliced"] | None = None
    table_bits: int | None = None
    tables: Literal["flash", "ram", "none"] | None = None
    unroll: int | Literal["full"] | None = None
    word_width: int | None = None
    schedule: Literal["stored", "on-the-fly"] | None = None
    shared_schedule: bool = False
    aligned: bool = False
    key: bytes | None = field(default=None, repr=False)
