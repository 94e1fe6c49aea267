"""The recipes worth trying for a cipher, within what the user has pinned."""

from collections.abc import Iterator
from dataclasses import replace

from lwcgen.dsl.ir import Op, Routine
from lwcgen.generator.analysis.stages import block_nodes
from lwcgen.generator.backends import CACHED
from lwcgen.generator.options import Options
from lwcgen.generator.planner.recipe import Recipe, Technique

_WIDEST_CIRCUIT = 6  # input bits; wider S-boxes are sliced only when asked


def allows_tables(options: Options) -> bool:
    asked = options.technique == "tables" or options.table_bits is not None
    if options.tables is None and options.arch in CACHED:
        return asked
    return options.tables != "none"


class Knobs:
    def __init__(self, options: Options, routine: Routine, limb_bits: int, keyed: bool) -> None:
        nodes = block_nodes(routine)
        self._options = options
        self._limb_bits = limb_bits
        self._keyed = keyed
        self._cell_bits = max((n.operands[0].width for n in nodes if n.op is Op.LOOKUP), default=0)
        self._has_narrow_words = any(n.op is not Op.WIRE and n.width < limb_bits for n in nodes)
        self._table_bits = (options.table_bits or 8) * allows_tables(options)

    def starts(self) -> Iterator[Recipe]:
        """One plain recipe for each technique that applies."""
        applies = {
            Technique.WORDS: True,
            Technique.TABLES: self._table_bits > 0,
            Technique.SLICED: 0 < self._cell_bits <= _WIDEST_CIRCUIT
            or (self._cell_bits > 0 and not self._table_bits),
        }
        for technique, useful in applies.items():
            if technique == (self._options.technique or (useful and technique)):
                yield Recipe(technique, self._table_bits)

    def turns(self, technique: Technique, only_speed: bool) -> Iterator[list[dict[str, object]]]:
        """For each knob in turn, the settings to try in place of the plain one."""
        cells, pairs = self._cell_bits > 0, 0 < 2 * self._cell_bits <= self._limb_bits
        tabled = technique is not Technique.SLICED and self._table_bits > 0
        if technique is Technique.SLICED and not only_speed:
            yield [{"drifting": False}]
        if technique is Technique.TABLES and pairs:
            yield [{"pairing": 2}, {"pairing": 4}, {"pairing": 8}]
        if tabled and 0 < 2 * self._cell_bits <= 8 and not (self._options.table_bits or only_speed):
            yield [{"table_bits": self._cell_bits}]
        if technique is not Technique.SLICED and self._has_narrow_words:
            yield [{"packed": False, "pairing": 1}]
        if technique is Technique.TABLES:
            yield [{"share_tables": False}]
        if technique is Technique.TABLES and cells:
            yield [{"fused": False, "early_keys": early} for early in sorted({False, self._keyed})]
        elif technique is not Technique.WORDS and self._keyed:
            yield [{"early_keys": True}]
        if self._keyed and not only_speed:
            yield [{"streamed_keys": False}]


def sharing_pairs(recipe: Recipe) -> list[tuple[Recipe, Recipe]]:
    """Recipes for the two directions that may put the round keys at the same point."""
    late = replace(recipe, early_keys=False)
    if recipe.technique is Technique.WORDS:
        return [(late, late)]
    early = replace(recipe, early_keys=True, fused=False)
    return [(late, late), (late, early), (early, late)]
