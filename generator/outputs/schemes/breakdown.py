"""Where a scheme's cycles and bytes go."""

from collections import Counter
from collections.abc import Iterator

from lwcgen.dsl.schemes.planning.program import Call, Expand, Run
from lwcgen.generator.backends.breakdown import Share
from lwcgen.generator.ir.nodes import Role
from lwcgen.generator.outputs.schemes.builds import Build
from lwcgen.generator.outputs.schemes.tally import USUAL_LENGTHS, tally

_STEPS, _GLUE = "the work on words between calls", "counting, copying and calling"


def shares_of(build: Build) -> Iterator[Share]:
    """The cycles of each function on the usual message, and then the bytes that they all share."""
    linkage = build.linkage
    for procedure in build.whole:
        cycles: Counter[str] = Counter()
        for statement, times in tally(procedure, USUAL_LENGTHS).statements.items():
            if isinstance(statement, Run | Expand | Call):
                cycles[_part(statement)] += times * linkage.callee(statement, procedure).cycles
        cycles[_GLUE] = build.glue.cycles(procedure, USUAL_LENGTHS)
        role = Role.named(procedure.name)
        yield from (Share(role, part, spent, 0) for part, spent in cycles.most_common())
    for primitive, compiled in linkage.primitives.items():
        yield Share(None, primitive.name, 0, compiled.flash_bytes)
    if linkage.steps:
        yield Share(None, _STEPS, 0, linkage.steps.library.figures.flash_bytes)
    yield Share(None, _GLUE, 0, build.glue.flash_bytes)
    if build.padding:
        yield Share(None, "alignment", 0, build.padding)


def _part(statement: Run | Expand | Call) -> str:
    if isinstance(statement, Expand):
        return f"the key schedule of {statement.slot.primitive.name}"
    return _STEPS if isinstance(statement, Run) else statement.primitive.name
