"""Clears what a function leaves behind: its dead stack, the scratch registers and the flags."""

from lwcgen.generator.machine.ir import RETURNING, SCRUBBING, Instruction, Node, instructions
from lwcgen.generator.targets.thumb import isa
from lwcgen.generator.targets.thumb.frame import SCRATCH, stack_steps
from lwcgen.generator.targets.thumb.isa import IP, LR, PC
from lwcgen.generator.targets.thumb.memory import WORD, Transfer, push_or_pop


def scrubbed(body: list[Node], depth: int) -> list[Node]:
    """A return address that was pushed stays on the stack, to be popped last."""
    *code, back = body
    assert isinstance(back, Instruction)
    if isinstance(back.opcode, Transfer):
        if saved := back.opcode.listed[:-1]:
            code.append(Instruction(push_or_pop(False, saved), note=back.note))
        back, depth = Instruction(push_or_pop(False, (PC,))), depth - WORD
    cleared = [*SCRATCH[1:], IP]
    cleared += [LR] * any(LR in each.results for each, _ in instructions(body))
    words = depth // WORD
    return [
        *code,
        Instruction(isa.SUBS.narrow[0], (0,), (0, 0), note=SCRUBBING),
        *(Instruction(isa.MOV, (each,), (0,)) for each in cleared),
        *(
            Instruction(push_or_pop(True, SCRATCH[: words - done]))
            for done in range(0, words, len(SCRATCH))
        ),
        *stack_steps(depth, -1),
        Instruction(back.opcode, note=RETURNING),
    ]
