"""What the allocator knows about a CPU's registers."""

from dataclasses import dataclass

from lwcgen.generator.backend import Cost


@dataclass(frozen=True, slots=True)
class RegisterFile:
    names: tuple[str, ...]  # of every register, by number
    order: tuple[int, ...]  # those that may be allocated, the cheapest first
    preserved: int  # the mask of those that a function must save before it writes them
    saving: Cost  # of saving and restoring one of those
    frame: int = 0  # the mask of those that a function with spills gives up
    pairs: bool = False  # one instruction copies an even register and the next
    constants: int = 4  # the most registers that are worth taking up just to keep constants
    patience: int = 0  # if set, a value is spilled before a constant needed so many times sooner

    @property
    def scratch_count(self) -> int:
        return sum(not self.preserved >> register & 1 for register in self.order)
