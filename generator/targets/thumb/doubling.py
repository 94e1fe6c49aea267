"""Rotates a byte or a halfword by repeating it, after which each rotation of it is a free shift."""

from collections import Counter
from dataclasses import replace

from lwcgen.generator.plan.flat import substitute
from lwcgen.generator.plan.ir import (
    Fill,
    Function,
    Kind,
    Loop,
    Operation,
    Statement,
    Value,
    operations,
)
from lwcgen.generator.plan.masks import read_bits
from lwcgen.generator.targets.thumb.isa import BITS

_WIDTHS = (8, 16)


def double_fields(function: Function, fewest: int) -> Function:
    """Of each field that has at least the `fewest` rotations."""
    if not any(each.picks for each in operations(function.body)):
        return function
    read = read_bits(function)

    def block(body: list[Statement]) -> list[Statement]:
        turns = {
            each: turn
            for each in body
            if isinstance(each, Operation)
            and (turn := _turn(each, read[each.results[0]] if each.picks else 0))
        }
        counts = Counter((each.operands[0], width) for each, (width, _) in turns.items())
        doubled: dict[tuple[Value, int], Value] = {}
        aliases: dict[Value, Value] = {}  # so that the field's own register may take the copy
        code: list[Statement] = []
        for each in body:
            if isinstance(each, Loop):
                code.append(replace(each, head=block(each.head), tail=block(each.tail)))
            elif each in turns and counts[field := (each.operands[0], turns[each][0])] >= fewest:
                (source, width), lowest = field, turns[each][1]
                if field not in doubled:
                    doubled[field] = Value(source.name)
                    picks = (
                        *[(0, bit) for bit in range(width)] * 2,
                        *[Fill.ANY] * (BITS - 2 * width),
                    )
                    code.append(replace(each, results=(doubled[field],), picks=picks))
                    if not read[source] >> width:
                        aliases[source] = doubled[field]
                code.append(
                    replace(
                        each,
                        kind=Kind.ROTL,
                        operands=(doubled[field],),
                        number=BITS - lowest,
                        picks=(),
                    )
                )
            else:
                code.append(substitute(each, aliases))
        return code

    return replace(function, body=block(function.body))


def _turn(operation: Operation, read: int) -> tuple[int, int] | None:
    """The width of the low field that it rotates, and the bit which comes lowest."""
    picks = operation.picks
    if len(operation.operands) != 1 or not picks or isinstance(picks[0], Fill):
        return None
    lowest = picks[0][1]
    for width in _WIDTHS:
        is_loose = all(
            pick is Fill.ANY or not read >> at & 1 for at, pick in enumerate(picks) if at >= width
        )
        if (
            lowest
            and is_loose
            and picks[:width] == tuple((0, (lowest + at) % width) for at in range(width))
        ):
            return width, lowest
    return None
