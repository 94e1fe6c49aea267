"""From a cipher and a recipe to straight lines of limb operations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from lwcgen.dsl.ir import Node, Op, Routine
from lwcgen.generator.analysis.forms import ZERO, Bits, Form, Forms, is_affine
from lwcgen.generator.analysis.stages import Reading, block_nodes, read_as_written, read_in_layers
from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.ir import Buffer, Operation
from lwcgen.generator.plan.reuse import reuse_rotations
from lwcgen.generator.planner.builder import Builder, Keying, Line
from lwcgen.generator.planner.cells import Cell, Layout, cells_of, in_block_order
from lwcgen.generator.planner.drift import Drift
from lwcgen.generator.planner.expanded_key import ExpandedKey
from lwcgen.generator.planner.linear.solve import Solver
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.planner.schedule import Scheduler, read_key
from lwcgen.generator.planner.tables import paired_layout
from lwcgen.generator.planner.walk import Walk
from lwcgen.generator.synthesis.circuits import sbox_circuit
from lwcgen.generator.synthesis.gates import Circuit


class Readings:
    """The analyses of one cipher, each made once. The first routine is the encryption."""

    def __init__(self, schedule: Sequence[Node], routines: Sequence[Routine], text: str) -> None:
        self.routines = routines
        self.key = read_key(schedule, routines)
        self.source_lines = text.splitlines()
        self.of = cache(self._read)

    def _read(self, direction: int, layered: bool) -> Reading:
        routine = self.routines[direction]
        if layered:
            return read_in_layers(routine, self.key.forms)
        nodes = block_nodes(routine)
        return read_as_written(nodes, nodes, self.key.forms)


class Planner:
    """Plans for one limb width and goal."""

    def __init__(self, costs: Costs, progress: Callable[[str], None] | None) -> None:
        self.costs = costs
        self._progress = progress
        self._solver = cache(self._new_solver)
        self._layouts: dict[tuple[int, bool], list[Layout]] = {}

    def cipher(
        self, readings: Readings, direction: int, recipe: Recipe, keys: ExpandedKey, quick: bool
    ) -> list[Operation]:
        """One direction. `keys` gains the round keys it reads; `quick` settles for fair circuits."""
        routine = readings.routines[direction]
        reading = readings.of(direction, recipe.technique is not Technique.WORDS)
        keying = Keying(keys, recipe.streamed_keys, recipe.early_keys)
        free_inversions = recipe.streamed_keys and readings.key.key is not None
        walk = self._walk(readings, reading.forms, recipe, keying, free_inversions, quick)
        if recipe.technique is not Technique.WORDS:
            self._lay_out(walk, reading, routine)
        walk.load(routine.block, Buffer.BLOCK)
        for stage in reading.stages:
            walk.compute(stage)
        walk.store(routine.result, reading.forms.bits(routine.result))
        return reuse_rotations(walk.builder.line.finish(), self.costs)

    def schedule(
        self, readings: Readings, recipe: Recipe, keys: ExpandedKey, backwards: bool
    ) -> list[Operation]:
        recipe = replace(recipe, technique=Technique.WORDS)
        walk = self._walk(readings, readings.key.forms, recipe, None, False, False)
        scheduler = Scheduler(readings.key, walk)
        scheduler.start(Buffer.KEY)
        scheduler.store(keys.slots, backwards)
        return reuse_rotations(walk.builder.line.finish(), self.costs)

    def _new_solver(self, table_bits: int, share_tables: bool) -> Solver:
        return Solver(self.costs, table_bits=table_bits, share_tables=share_tables)

    def _walk(
        self,
        readings: Readings,
        forms: Forms,
        recipe: Recipe,
        keying: Keying | None,
        free_inversions: bool,
        quick: bool,
    ) -> Walk:
        style = replace(self.costs.style, free_inversions=free_inversions)

        @cache
        def circuit(table: tuple[int, ...], input_bits: int, output_bits: int) -> Circuit:
            return sbox_circuit(table, input_bits, output_bits, style, self._progress, quick)

        def synthesise(cell: Cell) -> Circuit:
            return circuit(cell.table, len(cell.inputs), len(cell.outputs))

        tabled = recipe.technique is Technique.TABLES
        solver = self._solver(recipe.table_bits * tabled, recipe.share_tables)
        builder = Builder(solver, Line(), keying)
        return Walk(builder, forms, recipe, synthesise, readings.source_lines)

    def _lay_out(self, walk: Walk, reading: Reading, routine: Routine) -> None:
        forms, recipe = reading.forms, walk.recipe
        stages = [stage for stage in reading.stages if stage[0].op is Op.LOOKUP]
        result = forms.bits(routine.result)
        layers = in_block_order([cells_of(stage, forms) for stage in stages], result)
        if recipe.technique is Technique.TABLES:
            layouts = [paired_layout(cells, recipe, self.costs.limb_bits) for cells in layers]
        elif layers:
            key = (id(reading), recipe.drifting)
            if key not in self._layouts:
                opened = [
                    [c._replace(inputs=_open(c.inputs, forms)) for c in each] for each in layers
                ]
                self._layouts[key] = Drift(walk.builder.solver, recipe.drifting).layouts(
                    forms.atoms(routine.block), opened, _open(result, forms)
                )
            layouts = self._layouts[key]
        for number, stage in enumerate(stages):
            walk.lay_out(stage, layers[number], layouts[number])


def _open(bits: Bits, forms: Forms) -> Bits:
    """`bits` with each cut in them replaced by its definition, to show the layer behind it."""

    def opened(form: Form) -> Form:
        result = ZERO
        for atom in form:
            if atom > 0 and is_affine(node := forms.owner(atom)):
                result ^= forms.definition(node)[forms.atoms(node).index(atom)]
            else:
                result ^= {atom}
        return result

    return tuple(map(opened, bits))
