"""The key schedule of the vperm code: scalar C that packs the cells of each round key."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import or_

from lwcgen.dsl.ir import Op
from lwcgen.generator.analysis.readings import Readings
from lwcgen.generator.backend import FASTEST, Backend
from lwcgen.generator.backends import HABITS
from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.finish import finish
from lwcgen.generator.plan.flat import Constant, substitute
from lwcgen.generator.plan.ir import Function, Kind, Operation, Role, Value
from lwcgen.generator.plan.roll import Roller, Rolling
from lwcgen.generator.planner.expanded_key import Slot
from lwcgen.generator.planner.line import Line
from lwcgen.generator.planner.planner import Planner
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.source.backend import SourceFunction
from lwcgen.generator.vector.vperm.terms import CELL_BITS, IDENTITY

_LIMB_BITS = 64
_LONGEST_UNROLLED = 600  # operations


def plan_schedule(
    readings: Readings, slots: Sequence[Slot], role: Role, backend: Backend[SourceFunction]
) -> Function:
    assert readings.key
    costs = Costs(backend.cost, HABITS["x86-64"], _LIMB_BITS, FASTEST)
    lookups = [stage[0] for stage in chain(*readings.key.strands) if stage[0].op is Op.LOOKUP]
    fit = all(node.operands[0].width <= CELL_BITS for node in lookups)
    recipe = Recipe(Technique.WORDS, table_bits=CELL_BITS * fit)
    line = Planner(readings, costs).schedule(recipe, slots, role is Role.DECRYPT_SCHEDULE)
    line = _without_tables(line)
    rolling = Rolling(unroll=len(line) + 1 if len(line) <= _LONGEST_UNROLLED else 1)
    return finish(Roller(line, costs), rolling, role, _LIMB_BITS)


def _without_tables(operations: list[Operation]) -> list[Operation]:
    """Sixteen cells fit a word, so a rotation of that word looks one up, in constant time."""
    line = Line()
    aliases: dict[Value, Value] = {}
    for operation in (substitute(each, aliases) for each in operations):
        if operation.table is None:
            line.operations.append(operation)
            continue
        line.note = operation.note
        cells = _cells(operation.table.entries, operation.operands[0], line)
        aliases[operation.results[0]] = reduce(lambda a, b: line.emit(Kind.XOR, a, b), cells)
    return line.finish()


def _cells(entries: Sequence[int], index: Value, line: Line) -> Iterator[Value]:
    """Four bits of the entry at a time, each in its place."""
    amount, mask = line.emit(Kind.SHL, index, number=2), IDENTITY[-1]
    left = reduce(or_, entries) or 1
    while left:
        low = (left & -left).bit_length() - 1
        word = sum((entry >> low & mask) << (CELL_BITS * at) for at, entry in enumerate(entries))
        word = (word << low | word >> (_LIMB_BITS - low)) % (1 << _LIMB_BITS)
        turned = line.emit(Kind.ROTR_BY, Constant(word), amount)
        yield line.emit(Kind.AND, turned, Constant((mask << low) % (1 << _LIMB_BITS)))
        left &= ~(mask << low)
