"""Laid-out functions and the code that they share, with exact figures."""

from collections.abc import Sequence

from lwcgen.generator.backend import Cost, Goal
from lwcgen.generator.machine.ir import LABEL, Immediate, Instruction, Line, Node
from lwcgen.generator.machine.layout import lay_out, size_of
from lwcgen.generator.machine.outline import outline
from lwcgen.generator.machine.target import Target


class Program:
    """`functions` has the lines of each body given. Those of `shared` start with their label."""

    def __init__(self, bodies: Sequence[list[Node]], target: Target, goal: Goal) -> None:
        self._target, self._goal = target, goal
        self.functions: list[list[Line]] = []
        self.shared: dict[Immediate, list[Line]] = {}
        for piece in outline(bodies, target, goal):
            lines = lay_out(piece.body, target, goal)
            if piece.label is None:
                self.functions.append(lines)
            else:
                mark = Line(Instruction(LABEL, immediates=(piece.label,)), 0)
                self.shared[piece.label] = [mark, *lines]

    @property
    def size(self) -> int:
        return sum(map(size_of, [*self.functions, *self.shared.values()]))

    @property
    def weight(self) -> float:
        return self._goal.weigh(Cost(sum(map(self.cycles, self.functions)), self.size))

    def cycles(self, lines: list[Line]) -> int:
        """Through its return, with all that it calls."""
        inner = [line.times * self.cycles(each) for line in lines if (each := self.callee(line))]
        return self._target.cycles(lines) + sum(inner)

    def line_cycles(self, lines: list[Line]) -> list[int]:
        return self._target.line_cycles(lines)

    def stack_bytes(self, lines: list[Line]) -> int:
        """Beyond its own return address."""
        depth = deepest = 0
        calls = self._target.calls
        for line in lines:
            opcode = line.instruction.opcode
            deepest = max(deepest, depth)
            depth += opcode.stack
            if callee := self.callee(line):
                pushed = self._target.convention.return_bytes * (opcode in (calls.near, calls.far))
                deepest = max(deepest, depth + pushed + self.stack_bytes(callee))
                depth += sum(each.instruction.opcode.stack for each in callee)
        return deepest

    def callee(self, line: Line) -> list[Line] | None:
        immediates = line.instruction.immediates
        return self.shared.get(immediates[0]) if line.times and immediates else None


def scrubbed(plain: Program, bodies: Sequence[list[Node]], target: Target, goal: Goal) -> Program:
    """The program of `bodies` again, with each function clearing all the stack that it reaches."""
    program, depths = plain, [-1] * len(bodies)
    while True:
        reached = list(map(max, depths, map(program.stack_bytes, program.functions)))
        if reached == depths:
            return program
        depths = reached  # other code may be shared now, by deeper calls
        pairs = zip(bodies, depths, strict=True)
        program = Program([target.scrubbed(*each, goal) for each in pairs], target, goal)
