"""Short XOR programs for linear maps."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class XorProgram:
    """The first signals are the inputs; each step defines the next as the XOR of two others."""

    steps: tuple[tuple[int, int], ...]
    outputs: tuple[int, ...]


def xor_program(rows: tuple[int, ...], inputs: int, two_address: bool) -> XorProgram:
    """A program with one output for each row, which is a non-zero mask over the inputs."""
    steps: dict[tuple[int, int], int] = {}
    outputs = []
    for row in rows:
        total, *terms = (bit for bit in range(inputs) if row >> bit & 1)
        for term in terms:
            total = steps.setdefault((total, term), inputs + len(steps))
        outputs.append(total)
    return XorProgram(tuple(steps), tuple(outputs))
