"""From a cipher and a recipe to straight lines of limb operations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from lwcgen.dsl.ir import Node, Routine
from lwcgen.generator.analysis.forms import Forms
from lwcgen.generator.analysis.stages import Reading, block_nodes, read_as_written, read_in_layers
from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.ir import Buffer, Operation
from lwcgen.generator.plan.reuse import reuse_rotations
from lwcgen.generator.planner.builder import Builder, Keying, Line
from lwcgen.generator.planner.cells import Cell
from lwcgen.generator.planner.expanded_key import ExpandedKey
from lwcgen.generator.planner.layers import Layers, lay_out
from lwcgen.generator.planner.linear.solve import Solver
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.planner.schedule import Scheduler, read_key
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
        self._layers = cache(self._lay_out)

    def cipher(
        self, readings: Readings, direction: int, recipe: Recipe, keys: ExpandedKey, quick: bool
    ) -> list[Operation]:
        """One direction. `keys` gains the round keys it reads; `quick` takes fair circuits."""
        reading = readings.of(direction, recipe.technique is not Technique.WORDS)
        keying = Keying(keys, recipe.streamed_keys, recipe.early_keys)
        free_inversions = recipe.streamed_keys and readings.key.key is not None
        walk = self._walk(readings, reading.forms, recipe, keying, free_inversions, quick)
        layout_knobs = Recipe(
            recipe.technique, packed=recipe.packed, pairing=recipe.pairing, drifting=recipe.drifting
        )
        layers = self._layers(readings, direction, layout_knobs, bool(keys.slots))
        walk.run(readings.routines[direction], reading.stages, layers)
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

    def _lay_out(
        self, readings: Readings, direction: int, recipe: Recipe, mirrored: bool
    ) -> Layers:
        if recipe.technique is Technique.WORDS:
            return Layers({}, None, None)
        opposite = self._layers(readings, 0, recipe, False) if mirrored else None
        routine, reading = readings.routines[direction], readings.of(direction, True)
        return lay_out(routine, reading, recipe, self._solver(0, True), opposite)
