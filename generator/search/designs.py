"""Drafts a cipher by many recipes, and chooses the designs that deserve to be compiled."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf

from lwcgen.generator.analysis.readings import DECRYPTION, ENCRYPTION
from lwcgen.generator.plan.ir import Table
from lwcgen.generator.planner.expanded_key import ExpandedKey
from lwcgen.generator.planner.planner import Planner
from lwcgen.generator.planner.recipe import Recipe
from lwcgen.generator.search.draft import Draft
from lwcgen.generator.search.knobs import (
    LONG_LINE,
    Knobs,
    compactness,
    matters,
    plainest,
    sharing_pairs,
)
from lwcgen.generator.search.objective import MESSAGE_BYTES, Merit, Objective, pareto
from lwcgen.generator.search.schedules import Schedules

# How far behind the best estimate a rival may be. Cycles are easier to foresee than bytes.
_WORTH_TUNING = 1.7
_WORTH_TUNING_FOR_SIZE = 1.4
_WORTH_TUNING_SLOWLY = 1.2
_WORTH_A_CIRCUIT_SEARCH = 1.3
_WORTH_PAIRING_FOR_SPEED = 1.2
_WORTH_COMPILING = 1.3
_WORTH_COMPILING_FOR_SPEED = 1.06

_BEYOND_REACH = 100  # what tables that may not fit in the CPU's memory do to a score
_ROOMY_KEY_BYTES = 640  # speed is not bought with a larger expanded key than this


@dataclass(eq=False)
class Direction:
    """Encryption or decryption by one recipe, with the schedules that would feed it."""

    recipe: Recipe
    cipher: Draft
    keys: ExpandedKey
    schedules: Callable[[bool], list[Draft]]  # best first; thoroughly sought or not


@dataclass(frozen=True, slots=True)
class Design:
    """The wanted directions. If they share an expanded key, it is the last one's."""

    directions: tuple[Direction, ...]
    shared: bool

    @property
    def key_owners(self) -> tuple[Direction, ...]:
        return self.directions[-1:] if self.shared else self.directions

    @property
    def family(self) -> Hashable:
        first = self.directions[0]
        return first.cipher.costs.limb_bits, first.recipe.layered, first.recipe.packed, self.shared


class Drafter:
    """Drafts one cipher with one planner."""

    def __init__(
        self, planners: Sequence[Planner], objective: Objective, records: dict[int, float]
    ) -> None:
        """The first planner plans the cipher; the others, with other limbs, may plan its schedule.

        `records` has the best score so far for each direction, from rival drafters too.
        """
        planner = planners[0]
        self._records = records
        self._readings = readings = planner.readings
        self._planner = planner
        self._objective = objective
        self._keyed = readings.key is not None
        self._blocks = max(8 * MESSAGE_BYTES // readings.routines[0].block.width, 1)
        is_for_size = planner.costs.goal.favours_size
        self._worth_tuning = _WORTH_TUNING_FOR_SIZE if is_for_size else _WORTH_TUNING
        self._direction = cache(self._plan_direction)
        self._schedules = Schedules(
            planners,
            lambda draft: self._score(Merit(draft.cycles, self._flash([draft]))),
            objective.only_speed,
        )

    def designs(self, wanted: Sequence[int]) -> list[Design]:
        shortlists = [self._shortlist(wanted[0], None)]
        if len(wanted) == 1:
            return [Design((each,), False) for each in shortlists[0]]
        shortlists.append(self._shortlist(wanted[1], shortlists[0]))
        forced = self._objective.options.shared_schedule and self._keyed
        designs = []
        if not forced:
            designs += [Design((a, b), False) for a in shortlists[0] for b in shortlists[1]]
        vast = any(map(self._readings.is_vast, wanted))
        recipes = dict.fromkeys(
            [plainest(self._objective.options)]
            if vast
            else (each.recipe for shortlist in shortlists for each in shortlist)
        )
        if not (forced or vast or self._objective.only_speed):
            # By one recipe the directions may share their tables, or even all their code.
            designs += [
                Design(tuple(self._direction(each, recipe, False, None) for each in wanted), False)
                for recipe in recipes
            ]
        if self._keyed:
            is_for_size = self._planner.costs.goal.favours_size
            pairs = dict.fromkeys(
                pair for recipe in recipes for pair in sharing_pairs(recipe, is_for_size)
            )
            for first, second in pairs:
                encryption = self._direction(ENCRYPTION, first, False, None)
                decryption = self._direction(DECRYPTION, second, False, encryption)
                if forced or decryption.keys.size == encryption.keys.size:
                    designs.append(Design((encryption, decryption), True))
        return designs

    def best(self, designs: list[Design], count: int) -> list[Design]:
        """About `count` of the most promising designs, which may be other drafters' too."""
        designs = list(dict.fromkeys(designs))
        if len(designs) == 1:
            return designs
        merits = {design: self.merit(design) for design in designs}
        if self._objective.has_budget:
            # Estimates of flash are rough, so the nearest miss and the smallest come along.
            front = pareto(designs, lambda design: merits[design][:3])
            ranked = self._objective.ranked(front, merits.__getitem__)
            misses = [each for each in ranked if self._objective.excess(merits[each]) > 1]
            smallest = min(front, key=lambda design: merits[design].flash)
            return list(dict.fromkeys([*ranked[:count], *misses[:1], smallest]))
        scores = {design: self._score(merit) for design, merit in merits.items()}
        margin = _WORTH_COMPILING_FOR_SPEED if self._objective.only_speed else _WORTH_COMPILING
        best = sorted(designs, key=scores.__getitem__)
        best = [design for design in best if scores[design] <= margin * scores[best[0]]]
        if self._objective.only_size:
            # Estimates err alike for designs of one family, so each family gets its chance first.
            firsts = {design.family: design for design in reversed(best)}.values()
            best.sort(key=lambda design: design not in firsts)
        return best[:count]

    def merit(self, design: Design, *, with_schedules: bool = True) -> Merit:
        drafts = [each.cipher for each in design.directions]
        work = self._blocks * sum(draft.cycles for draft in drafts)
        if with_schedules and self._objective.options.key is None:
            drafts += [draft for each in design.key_owners for draft in each.schedules(False)[:1]]
            work += sum(draft.cycles for draft in drafts[len(design.directions) :])
        ram = max(each.keys.size for each in design.directions)
        tables = frozenset[Table]().union(*(draft.tables for draft in drafts))
        room = self._planner.costs.habits.table_bytes * len(design.directions) / 2
        if sum(table.size for table in tables) > room:
            work *= _BEYOND_REACH
        return Merit(work, self._flash(drafts), ram)

    def _flash(self, drafts: Sequence[Draft]) -> float:
        if self._objective.only_speed:
            return 0
        return sum(ChainMap(*(draft.rolled for draft in drafts)).values())

    def _score(self, merit: Merit) -> float:
        """Under a budget, each goal explores its own end of the trade-off."""
        if self._objective.has_budget:
            score = self._objective.score_for(self._planner.costs.goal, merit)
        else:
            score = self._objective.score(merit)
        return score * (2 if merit.ram > _ROOMY_KEY_BYTES else 1)

    def scout(self, direction: int) -> None:
        """Lets rival drafters know how good the plain recipes are, before any is tuned."""
        if not self._readings.is_vast(direction):
            for recipe in self._knobs(direction).starts():
                self._note_record(direction, recipe)

    def _knobs(self, direction: int) -> Knobs:
        traits = self._readings.traits(direction)
        # What encryption adds in one go, decryption may take away in two.
        traits = replace(
            traits,
            mixes_bits=any(self._readings.traits(d).mixes_bits for d in {ENCRYPTION, direction}),
        )
        return Knobs(self._objective.options, traits, self._planner.costs, self._keyed)

    def _drafted(self, direction: int, recipe: Recipe) -> Direction:
        """With circuits that are quick to find."""
        return self._direction(direction, recipe, recipe.has_circuits, None)

    def _note_record(self, direction: int, recipe: Recipe) -> None:
        record = self._records.get(direction, inf)
        self._records[direction] = min(record, self._recipe_score(direction, recipe, record))

    def _recipe_score(self, direction: int, recipe: Recipe, bound: float = inf) -> float:
        """Its schedule is not planned if it loses to `bound` even without one."""
        design = Design((self._drafted(direction, recipe),), False)
        alone = self._score(self.merit(design, with_schedules=False))
        if self._objective.only_speed or alone >= bound:
            return alone
        return self._score(self.merit(design))

    def _shortlist(self, direction: int, opposite: Sequence[Direction] | None) -> list[Direction]:
        """The best recipe of each technique that is in the running, found one knob at a time.

        Estimates of size are slow, so they start from what suited the `opposite` direction.
        """
        objective, records = self._objective, self._records
        if self._readings.is_vast(direction):
            return [self._direction(direction, plainest(objective.options), False, None)]
        knobs, score = self._knobs(direction), cache(partial(self._recipe_score, direction))
        follows = opposite is not None and not objective.only_speed
        starts = [each.recipe for each in opposite or ()] if follows else knobs.starts()
        tuned: dict[float, Recipe] = {}  # two that score the same are most likely one
        started: set[tuple[float, int]] = set()
        bound = self._worth_tuning * records.get(direction, inf)
        starts = [recipe for recipe in starts if score(recipe, bound=bound) <= bound]
        for recipe in sorted(starts, key=score):
            length = len(self._drafted(direction, recipe).cipher.line)
            if score(recipe) > self._margin(length) * records.get(direction, inf):
                continue
            if (score(recipe), length) in started and not recipe.layered:
                continue
            started.add((score(recipe), length))
            turns = knobs.turns_back(recipe) if follows else knobs.turns(recipe, length)
            for settings in turns:
                now = self._drafted(direction, recipe)
                options = [
                    replace(recipe, **each)
                    for each in settings
                    if matters(each, now.cipher.line, now.keys)
                ]
                recipe = min([recipe, *options], key=partial(score, bound=score(recipe)))
            if self._drafted(direction, recipe).keys.repeats_soon:
                recipe = min(recipe, replace(recipe, kept_keys=True), key=score)
            self._note_record(direction, recipe)
            tuned.setdefault(score(recipe), recipe)
        # Size depends on what the directions can share, which is not known yet.
        margin = _WORTH_PAIRING_FOR_SPEED if objective.only_speed else self._worth_tuning
        return [
            self._direction(direction, recipe, False, None)
            for recipe in sorted(tuned.values(), key=score)
            if score(recipe)
            <= records[direction] * (_WORTH_A_CIRCUIT_SEARCH if recipe.has_circuits else margin)
        ]

    def _margin(self, length: int) -> float:
        is_slow = self._planner.costs.goal.favours_size and length > LONG_LINE
        return _WORTH_TUNING_SLOWLY if is_slow else self._worth_tuning

    def _plan_direction(
        self, direction: int, recipe: Recipe, quick: bool, sharing: Direction | None
    ) -> Direction:
        keys = ExpandedKey(
            recipe.streamed_keys, sharing.keys if sharing else None, recipe.kept_keys
        )
        line = self._planner.cipher(direction, recipe, keys, quick)
        backwards = direction == DECRYPTION and not (sharing or self._readings.running)

        schedules = partial(self._schedules.drafts, recipe.table_bits, keys, backwards)
        costs = self._planner.costs
        return Direction(
            recipe,
            Draft(line, costs, compactness(self._objective.options, costs, recipe)),
            keys,
            schedules,
        )
