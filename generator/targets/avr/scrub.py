"""Clears what a function leaves behind: its dead stack, the scratch registers and the flags."""

from lwcgen.generator.backend import Goal
from lwcgen.generator.machine.ir import Instruction, cost_of
from lwcgen.generator.targets.avr import isa
from lwcgen.generator.targets.avr.isa import LONGEST_STACK_LOOP, Z

_PAIR = (Z.low, Z.low + 1)
_ZEROS = (0, 1)


def scrubbing(depth: int, goal: Goal) -> list[Instruction]:
    """For after the epilogue, when r1 is zero again."""
    fills = [[Instruction(isa.PUSH, (), _ZEROS[1:]) for _ in range(depth)], _loops(depth, 1)]
    releases = [[Instruction(isa.POP, (0,)) for _ in range(depth)], _loops(depth, -1), _skip(depth)]
    fill, release = (min(x, key=lambda way: goal.weigh(cost_of(way))) for x in (fills, releases))
    return [
        *fill,
        *release,
        Instruction(isa.SUB, (0,), (0, 0)),
        Instruction(isa.CLT),
        *(Instruction(isa.MOVW, (low, low + 1), _ZEROS) for low in (18, 20, 22, 24, 26, 30)),
    ]


def _loops(depth: int, sign: int) -> list[Instruction]:
    counts = [min(depth - done, LONGEST_STACK_LOOP) for done in range(0, depth, LONGEST_STACK_LOOP)]
    return [Instruction(isa.stack_loop(sign * count), _PAIR[: 1 + (sign < 0)]) for count in counts]


def _skip(depth: int) -> list[Instruction]:
    low, high = _PAIR[:1], _PAIR[1:]
    return [
        Instruction(isa.READ_SP, _PAIR),
        Instruction(isa.SUBI, low, low, (-depth & 0xFF,)),
        Instruction(isa.SBCI, high, high, (-depth >> 8 & 0xFF,)),
        Instruction(isa.write_sp(-depth), (0, *_PAIR), _PAIR),
    ]
