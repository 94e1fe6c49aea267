"""The ways to fill an expanded key."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

from lwcgen.generator.analysis.traits import is_in_slices
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.nodes import Buffer, Function, Kind
from lwcgen.generator.ir.pressure import most_live
from lwcgen.generator.lowering.configuration import Configuration, Technique
from lwcgen.generator.lowering.expanded_key import ExpandedKey, Slot, refitted
from lwcgen.generator.lowering.lowerer import Lowerer
from lwcgen.generator.passes.table import PARK_VALUES, RELOAD_KEYS
from lwcgen.generator.search import margins
from lwcgen.generator.search.estimates import Interner, Lowered

_WORD_BITS = 32  # of the newest round keys, which a schedule may keep in registers


class _Style(NamedTuple):
    lowerer: Lowerer
    packed: bool
    reload_after: int | None  # stores, after which a round key is read back rather than kept


class Schedules:
    def __init__(self, lowerers: Sequence[Lowerer], for_large: Sequence[Lowerer]) -> None:
        """The first lowerer has the limbs of the cipher, and the others have other limbs.

        Those `for_large` seldom help, and are tried only on a schedule that takes much flash.
        """
        self._own, self._lowerers, self._for_large = lowerers[0], lowerers, for_large
        self._for_size = self._own.costs.weights.favours_size
        self._straight, self._lowered = cache(self._lower), cache(self._with_reloads)
        self._intern = Interner()
        self._leaders: list[_Style] = []
        self._runners_up: list[_Style] = []
        self._first_score = 0.0
        order = self._own.analyses.key
        self._is_in_slices = bool(order and is_in_slices(order.strands[0], order.forms))

    def ranked(
        self, table_bits: int, keys: ExpandedKey, backwards: bool, drifts: bool, thorough: bool
    ) -> list[Lowered]:
        """The best first. Only the first expanded key is tried in every style.

        Later ones get the style that suited it, with and without the limbs for large schedules. If
        those are misfits, or if `thorough`, they get the next best too, and all of them if it stays
        large. If the layout `drifts`, a schedule may be smaller in two stages.
        """
        table_bits *= not self._is_in_slices
        techniques = [Technique.WORDS, *[Technique.TABLES] * bool(table_bits and keys.is_mixed)]
        stagings = [False, *[True] * (drifts and self._for_size)]
        found: dict[Lowered, _Style] = {}

        def try_styles(styles: Sequence[_Style]) -> list[Lowered]:
            for technique, style, staged in product(techniques, styles, stagings):
                lowerer, packed, reload_after = style
                config = Configuration(technique, table_bits, as_written=True, packed=packed)
                straight = self._straight(lowerer, config, tuple(keys.slots), backwards, staged)
                lowered = self._lowered(straight, lowerer.costs, None if staged else reload_after)
                found.setdefault(lowered, style)
            return sorted(found, key=self._score)

        if self._leaders:
            ranked = try_styles(self._leaders)
            for style in self._runners_up:
                if thorough or self._is_misfit(ranked[0]):
                    ranked = try_styles([style])
            if thorough and self._for_size and ranked[0].least_bytes > margins.QUICK_BYTES:
                ranked = try_styles(self._styles(self._lowerers))
            return ranked
        if not (ranked := try_styles(self._styles(self._lowerers))):
            return []
        self._leaders = [found[ranked[0]]]
        if self._for_large and ranked[0].least_bytes > margins.QUICK_BYTES:
            ranked = try_styles(self._styles(self._for_large))
            self._leaders += {found[ranked[0]]} - {*self._leaders}
        promising = self._promising({each: found[each] for each in ranked})
        self._runners_up = [each for each in promising if each not in self._leaders]
        self._first_score = self._score(ranked[0])
        return ranked

    def _is_misfit(self, schedule: Lowered) -> bool:
        """Whether it is far larger than the first, as when its style keeps it from rolling."""
        limit = margins.MISFIT_STYLE * self._first_score + margins.QUICK_BYTES
        return self._for_size and schedule.least_bytes > limit

    def _styles(self, lowerers: Sequence[Lowerer]) -> list[_Style]:
        styles: list[_Style] = []
        order = self._own.analyses.key
        for lowerer in lowerers if order else ():
            limb_bits = lowerer.costs.limb_bits
            packings = [True, False] if order and order.narrowest < limb_bits else [True]
            # All words stay in registers, or the newest, or none.
            distances = [None, _WORD_BITS // limb_bits + 1, *[0] * self._for_size]
            distances = distances if lowerer is self._own else [None]
            styles += starmap(_Style, product([lowerer], packings, distances))
        return styles

    def _promising(self, ranked: Mapping[Lowered, _Style]) -> list[_Style]:
        """The best few styles, and for size any other limbs or packing that came close."""
        styles = list(dict.fromkeys(ranked.values()))[: margins.SCHEDULE_STYLES]
        scores = [self._score(each) for each in ranked]
        for score, style in zip(scores, ranked.values(), strict=True):
            is_new = all((x.lowerer, x.packed) != (style.lowerer, style.packed) for x in styles)
            if is_new and self._for_size and score <= margins.LOWERED_ERROR * scores[0]:
                styles.append(style)
        return styles

    def _score(self, schedule: Lowered) -> float:
        return schedule.least_bytes if self._for_size else schedule.cycles

    def _lower(
        self,
        lowerer: Lowerer,
        config: Configuration,
        slots: Sequence[Slot],
        backwards: bool,
        staged: bool,
    ) -> Function:
        limb_bits = lowerer.costs.limb_bits
        slots = slots if lowerer is self._own else refitted(slots, limb_bits)
        straight = lowerer.schedule(config, slots, backwards, staged)
        if not staged and most_live(straight.line) * limb_bits > margins.CROWDED_BITS:
            return min(straight, PARK_VALUES(straight), key=lambda each: most_live(each.line))
        return straight

    def _with_reloads(self, straight: Function, costs: Costs, reload_after: int | None) -> Lowered:
        if reload_after is not None:
            reloading = RELOAD_KEYS(straight, reload_after)
            if most_live(reloading.line) < most_live(straight.line):
                return self._intern(Lowered(reloading, costs))
            return self._lowered(straight, costs, None)
        # Loops over cells reorder the line, which must then not read the expanded key back.
        loads = (each.address for each in straight.line if each.kind is Kind.LOAD)
        may_be_compact = all(each and each.base is Buffer.KEY for each in loads)
        return self._intern(Lowered(straight, costs, None if may_be_compact else False))
