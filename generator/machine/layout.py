"""Flattens loops into labels and branches."""

from collections.abc import Sequence

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.ir import LABEL, Instruction, Label, Line, Node, Repeat
from lwcgen.generator.machine.target import Target, When


def size_of(lines: Sequence[Line]) -> int:
    return sum(line.instruction.opcode.size for line in lines)


def lay_out(body: list[Node], target: Target, goal: Goal, times: int = 1) -> list[Line]:
    return target.settle(_flatten(body, target, goal, times), goal)


def _flatten(body: list[Node], target: Target, goal: Goal, times: int) -> list[Line]:
    lines: list[Line] = []
    for node in body:
        if isinstance(node, Repeat):
            lines += _loop(node, target, goal, times)
        else:
            lines.append(Line(node, times))
    return lines


def _loop(loop: Repeat, target: Target, goal: Goal, times: int) -> list[Line]:
    passes, returns = times * loop.count, times * (loop.count - 1)
    start, other = Label(), Label()
    note = loop.note or f"{loop.count} passes"
    head = [_mark(start, note, _holdings(loop, target)), *_flatten(loop.head, target, goal, passes)]
    if not loop.tail:
        return head + target.branch(When.NOT_ZERO, start, -size_of(head), passes, returns)
    tail = _flatten(loop.tail, target, goal, returns)
    whole = size_of(head) + size_of(tail)

    skip = target.branch(When.ALWAYS, start, size_of(tail), times, times)
    again = target.branch(When.NOT_ZERO, other, -whole, passes, returns)
    tail_first = [*skip, _mark(other, "between passes"), *tail, *head, *again]

    longest = size_of(target.branch(When.ZERO, other, 2 * whole, passes, times))
    back = target.branch(When.ALWAYS, start, -whole - longest, returns, returns)
    leave = target.branch(When.ZERO, other, size_of(tail) + size_of(back), passes, times)
    head_first = [*head, *leave, *tail, *back, _mark(other)]

    return min(
        (tail_first, head_first),
        key=lambda lines: goal.weigh(Cost(target.cycles(lines), size_of(lines))),
    )


def _mark(label: Label, note: str = "", remark: str = "") -> Line:
    return Line(Instruction(LABEL, immediates=(label,), note=note, remark=remark), 0)


def _holdings(loop: Repeat, target: Target) -> str:
    places: dict[str, list[str]] = {}
    for register, name in loop.holds:
        if name:
            places.setdefault(name, []).append(target.registers.names[register])
    return ", ".join(f"{' '.join(registers)} = {name}" for name, registers in places.items())
