"""Sorts a program's lines by the part of the spec, or the chore, that each serves."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from lwcgen.generator.breakdown import Share
from lwcgen.generator.machine.ir import LABEL, QUIET_NOTES, RETURNING, Line
from lwcgen.generator.machine.layout import size_of
from lwcgen.generator.machine.program import Program
from lwcgen.generator.plan.ir import Role

_ENDS = "prologue and epilogue"


def shares_of_code(program: Program, functions: Mapping[Role, list[Line]]) -> Iterator[Share]:
    """A function that serves two roles has its bytes under the first."""
    names = {
        label: f"shared_{number}, for {_purpose(lines)}"
        for number, (label, lines) in enumerate(program.shared.items(), 1)
    }
    seen: list[list[Line]] = []
    for role, lines in functions.items():
        is_alias = any(each is lines for each in seen)
        seen.append(lines)
        cycles: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for line, part, own in zip(lines, _parts(lines), program.line_cycles(lines), strict=True):
            if callee := program.callee(line):
                part = names[line.instruction.immediates[0]]
                own += line.times * program.cycles(callee)
            cycles[part] += own
            sizes[part] += 0 if is_alias else line.instruction.opcode.size
        for part in cycles:
            if cycles[part] or sizes[part]:
                yield Share(role, part, cycles[part], sizes[part])
    for label, lines in program.shared.items():
        yield Share(None, names[label], 0, size_of(lines))


def _parts(lines: Sequence[Line]) -> Iterator[str]:
    """A line without a note goes on with the last part, as it does in the listing."""
    current = _ENDS
    for instruction, times, _ in lines:
        note = instruction.note
        if not times and instruction.opcode.size:
            yield "literals and alignment"
        elif note in QUIET_NOTES:
            yield note
        else:
            if note and instruction.opcode is not LABEL:
                current = _ENDS if note == RETURNING else note
            yield current


def _purpose(lines: Sequence[Line]) -> str:
    """The part that has most of their bytes."""
    sizes: Counter[str] = Counter()
    for line, part in zip(lines, _parts(lines), strict=True):
        sizes[part] += line.instruction.opcode.size
    return sizes.most_common(1)[0][0]
