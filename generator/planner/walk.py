"""Walks the stages of a reading, computing each by the technique of a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lwcgen.dsl.ir import Node, Op
from lwcgen.generator.analysis.forms import Bits, Forms, is_affine
from lwcgen.generator.analysis.stages import Stage
from lwcgen.generator.plan.ir import Address, Buffer, Kind
from lwcgen.generator.planner.builder import Builder
from lwcgen.generator.planner.cells import Cell, Layout, cells_of
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.planner.slices import Synthesise, plain_layout, slice_layer, slice_seats
from lwcgen.generator.planner.tables import look_up_layer, standing_layout, table_seats
from lwcgen.generator.planner.words import Seat, compute_cuts, compute_word


@dataclass(slots=True)
class Walk:
    builder: Builder
    forms: Forms
    recipe: Recipe
    synthesise: Synthesise
    source_lines: Sequence[str]
    # The S-box layers that were laid out beforehand; the others are laid out as they come.
    _layers: dict[Stage, tuple[Sequence[Cell], Layout]] = field(default_factory=dict)
    _seats: dict[int, Seat] = field(default_factory=dict)

    def lay_out(self, stage: Stage, cells: Sequence[Cell], layout: Layout) -> None:
        limbs_before = len(self._seats)
        seats = (slice_seats if self._is_sliced else table_seats)(cells, layout)
        if self._is_sliced or len(cells[0].inputs) <= self.builder.limb_bits:
            for atom, (limb, position) in seats.items():
                self._seats.setdefault(atom, (limbs_before + limb, position))
        self._layers[stage] = (cells, layout)

    def load(self, node: Node, buffer: Buffer) -> None:
        builder, atoms = self.builder, self.forms.atoms(node)
        builder.line.note = f"load the {'block' if buffer is Buffer.BLOCK else 'key'}"
        word = builder.new_word()
        for address in pieces(buffer, node.width // 8, builder.limb_bits):
            held = atoms[8 * address.offset : 8 * (address.offset + address.size)]
            zeros = ~(-1 << builder.limb_bits) & -1 << len(held)
            builder.hold(builder.line.emit(Kind.LOAD, address=address), held, zeros, word)

    def store(self, result: Node, bits: Bits) -> None:
        line = self.builder.line
        addresses = pieces(Buffer.BLOCK, len(bits) // 8, self.builder.limb_bits)
        wants = [bits[8 * each.offset : 8 * (each.offset + each.size)] for each in addresses]
        line.note = "the result, in memory order"
        values = self.builder.demand(wants, result)
        line.note = "store the block"
        for address, value in zip(addresses, values, strict=True):
            line.emit_word(Kind.STORE, (value,), 0, address=address)

    def compute(self, stage: Stage) -> None:
        builder, first = self.builder, stage[0]
        position = first.origin.position
        builder.line.note = f"{position.line}: {self.source_lines[position.line - 1].strip()}"
        site = (position, first.op)
        if is_affine(first):
            compute_cuts(builder, self.forms, stage, site, self.recipe.packed, self._seats)
        elif first.op is not Op.LOOKUP:
            compute_word(builder, self.forms, first, site)
        else:
            cells, layout = self._layers.get(stage) or self._standing(stage)
            if self._is_sliced:
                slice_layer(builder, cells, layout, self.synthesise, site)
            else:
                fused = self.recipe.fused and self.recipe.technique is Technique.TABLES
                look_up_layer(builder, cells, layout, self.recipe, fused, site)

    @property
    def _is_sliced(self) -> bool:
        return self.recipe.technique is Technique.SLICED or not self.recipe.table_bits

    def _standing(self, stage: Stage) -> tuple[Sequence[Cell], Layout]:
        cells = cells_of(stage, self.forms)
        if self._is_sliced:
            return cells, plain_layout(cells, self.builder.limb_bits)
        return cells, standing_layout(self.builder, cells, self.recipe)


def pieces(buffer: Buffer, length: int, limb_bits: int) -> list[Address]:
    """A buffer as whole limbs, then ever smaller pieces."""
    addresses: list[Address] = []
    offset, size = 0, limb_bits // 8
    while offset < length:
        if offset + size > length:
            size //= 2
        else:
            addresses.append(Address(buffer, offset, size))
            offset += size
    return addresses
