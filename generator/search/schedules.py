"""The ways to fill an expanded key."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

from lwcgen.generator.analysis.traits import is_in_slices
from lwcgen.generator.costs import Costs
from lwcgen.generator.plan.ir import Buffer, Kind, Operation, Role
from lwcgen.generator.plan.parking import copy_directly, park, reload_stored
from lwcgen.generator.plan.pressure import most_live
from lwcgen.generator.planner.expanded_key import ExpandedKey, Slot, refitted
from lwcgen.generator.planner.planner import Planner
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.search.draft import Draft, Drafts

_CROWDED_BITS = 512  # of live values, beyond which some are parked in the expanded key
_FAVOURITES = 3
_WORD_BITS = 32
_ROLE = Role.ENCRYPT_SCHEDULE


class _Manner(NamedTuple):
    planner: Planner
    packed: bool
    reload_after: int | None  # stores, after which a round key is read back rather than kept


class Schedules:
    def __init__(
        self, planners: Sequence[Planner], score: Callable[[Draft], float], only_speed: bool
    ) -> None:
        """The first planner is the cipher's own; the others have other limbs."""
        self._own = planners[0]
        self._score, self._only_speed = score, only_speed
        self._line = cache(self._plan)
        self._drafts: dict[Hashable, Draft] = {}
        self._favourites: list[_Manner] = []
        self._equal = Drafts()
        reading = self._own.readings.key
        self._is_in_slices = bool(reading and is_in_slices(reading.strands[0], reading.forms))
        self._manners: list[_Manner] = []
        for planner in planners if reading else ():
            limb_bits = planner.costs.limb_bits
            packings = [True, False] if reading and reading.narrowest < limb_bits else [True]
            # All words stay in registers, or the newest, or none.
            distances = [None, _WORD_BITS // limb_bits + 1, *([] if only_speed else [0])]
            if planner is not self._own:
                distances = [None]
            self._manners += starmap(_Manner, product([planner], packings, distances))

    def drafts(
        self, table_bits: int, keys: ExpandedKey, backwards: bool, thorough: bool
    ) -> list[Draft]:
        """Best first. Later layouts get the manner that suited the first; if `thorough`, a few."""
        if not self._manners:
            return []
        table_bits *= not self._is_in_slices
        techniques = [Technique.WORDS, *[Technique.TABLES] * bool(table_bits and keys.is_mixed)]
        manners = self._favourites[: _FAVOURITES if thorough else 1] or self._manners
        drafts: dict[Draft, _Manner] = {}
        for technique, manner in product(techniques, manners):
            recipe = Recipe(technique, table_bits, as_written=True, packed=manner.packed)
            line = self._line(manner.planner, recipe, tuple(keys.slots), backwards)
            drafts.setdefault(self._draft(line, manner.planner.costs, manner.reload_after), manner)
        ranked = sorted(drafts, key=self._score)
        self._favourites = self._favourites or list(dict.fromkeys(drafts[each] for each in ranked))
        return ranked

    def _plan(
        self, planner: Planner, recipe: Recipe, slots: Sequence[Slot], backwards: bool
    ) -> list[Operation]:
        limb_bits = planner.costs.limb_bits
        slots = slots if planner is self._own else refitted(slots, limb_bits)
        line = planner.schedule(recipe, slots, backwards)
        if most_live(line) * limb_bits > _CROWDED_BITS:
            return min(line, park(line, limb_bits), key=most_live)
        return line

    def _draft(self, line: list[Operation], costs: Costs, reload_after: int | None) -> Draft:
        key = id(line), reload_after
        if key not in self._drafts:
            if reload_after is None:
                # A line that reads the expanded key back cannot be taken out of order.
                loads = (each.address for each in line if each.kind is Kind.LOAD)
                is_free = all(each and each.base is Buffer.KEY for each in loads)
                compact = None if is_free and not self._only_speed else False
                self._drafts[key] = self._equal.of(line, costs, compact, _ROLE)
            else:
                reloading = copy_directly(reload_stored(line, costs.limb_bits, reload_after))
                helps = most_live(reloading) < most_live(line)
                self._drafts[key] = (
                    self._equal.of(reloading, costs, False, _ROLE)
                    if helps
                    else self._draft(line, costs, None)
                )
        return self._drafts[key]
