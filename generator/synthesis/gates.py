"""Boolean circuits, and what they cost in instructions."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class GateKind(Enum):
    XOR = "xor"
    AND = "and"
    OR = "or"
    NOT = "not"  # of `left`, which `right` repeats
    AND_NOT = "and_not"  # left & ~right
    OR_NOT = "or_not"  # left | ~right


class Gate(NamedTuple):
    kind: GateKind
    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Style:
    """What a machine offers beyond XOR, AND, OR and NOT."""

    two_address: bool  # a result replaces an operand; for AND_NOT and OR_NOT, the left one
    and_not: bool
    or_not: bool
    free_inversions: bool  # inputs and outputs may be complemented at no cost


@dataclass(frozen=True, slots=True)
class Circuit:
    """Gates that compute `table[x ^ input_mask] ^ output_mask`.

    The first signals are the bits of `x`, least significant first; each gate defines the next.
    """

    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]
    input_mask: int = 0
    output_mask: int = 0
