"""Chooses, by predicted cost, the few variants of one cipher on one CPU that are worth building.

A *corner* is a combination of the knobs' listed values, with one profile. The corners are built as
they are, so that a sweep never does worse than a plain `--profile`. Their surveys supply the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log
from statistics import median
from typing import NamedTuple

from lwcgen.bench.explore.points import Trial
from lwcgen.bench.explore.space import Budget
from lwcgen.bench.explore.specimens import Specimen
from lwcgen.dsl.errors import InternalError, LwcgenError
from lwcgen.generator.emit import make_request
from lwcgen.generator.options import Options
from lwcgen.generator.search.objective import Merit, Objective, pareto
from lwcgen.generator.search.survey import Prospect, pinned, survey

MOST_VARIANTS = 8
FEWEST_VARIANTS = 2
_AFFORDABLE_OPERATIONS = 56_000  # in the straight lines of all that is built
_CORNERS_WORTH = 8  # the three profiles' free searches take as long as this many pinned ones
_VARIANTS_FOR_ONE_IN_C = 5
_VARIANTS_FOR_ONE_ON_THE_FLY = 3
_USUAL_STACK, _DEEP_STACK = 16, 64
_NEAR_MISS = 1.25


@dataclass(frozen=True, slots=True)
class Survey:
    prospects: tuple[Prospect, ...]


class _Candidate(NamedTuple):
    corner: Options
    prospect: Prospect

    @property
    def options(self) -> Options:
        return pinned(self.corner, self.prospect.pins)

    @property
    def costs(self) -> tuple[int, int, int]:
        flash, ram, cycles = self.prospect.costs
        return max(flash, 1), ram + _USUAL_STACK, max(cycles, 1)


def survey_corner(specimen: Specimen, corner: Options) -> Survey:
    """Empty for options that the generator refuses."""
    cipher = specimen.load()
    try:
        return Survey(tuple(survey(cipher, make_request(cipher, corner).resolved)))
    except InternalError:
        raise
    except LwcgenError:
        return Survey(())


class Shortlist:
    def __init__(self, corners: Sequence[Options], budget: Budget, variants: int | None) -> None:
        self._corners, self._budget, self._variants = corners, budget, variants
        self._on_the_fly = [replace(c, schedule="on-the-fly") for c in corners if not c.schedule]

    @property
    def surveys_needed(self) -> list[Options]:
        if self._variants == 0 and not any(self._budget):
            return []
        return list(dict.fromkeys(map(self._stand_in, [*self._corners, *self._on_the_fly])))

    def choose(self, surveys: Mapping[Options, Survey]) -> list[Options]:
        """The corners that may fit, and then the variants that most widen the predicted front."""
        anchors = self._anchors(surveys)
        stored, on_the_fly = (
            self._candidates(c, surveys) for c in (self._corners, self._on_the_fly)
        )
        count = _affordable(stored) if self._variants is None else self._variants
        twins = [twin for corner in anchors for twin in _likeliest(corner, [*stored, *on_the_fly])]
        in_c = _in_c(twins) if count >= _VARIANTS_FOR_ONE_IN_C else []
        count -= len(in_c)
        # Schedules on the fly spread so widely that they would take nearly every place.
        their_share = (count + 1) // _VARIANTS_FOR_ONE_ON_THE_FLY
        chosen: list[_Candidate] = []
        for candidates, total in ((on_the_fly, their_share), (stored, count), (on_the_fly, count)):
            fitting = [
                each for each in candidates if self._budget.excess(*each.prospect.costs) <= 1
            ]
            chosen += _widening([*twins, *chosen], fitting, total - len(chosen))
        chosen.sort(key=lambda each: each.corner.profile != "size")  # the longest searches first
        return list(dict.fromkeys([*anchors, *(each.options for each in chosen), *in_c]))

    def searches_within_budget(self, trials: Mapping[Options, Trial]) -> list[Options]:
        """The generator's own search for the fastest code that fits, where it may find faster."""
        points = {options: trial.point for options, trial in trials.items() if trial.point}
        excess = {
            options: self._budget.excess(p.flash_bytes or 0, p.ram_bytes or 0, p.block_cycles)
            for options, p in points.items()
        }
        near = [options for options in points if excess[options] <= _NEAR_MISS]
        if not near or not (self._budget.max_flash or self._budget.max_ram):
            return []
        best = min(near, key=lambda options: (max(excess[options], 1), points[options].cycles))
        flash, ram, cycles = self._budget
        limits = {
            "max_flash": flash and max(flash - trials[best].added_flash, 1),
            "max_ram": ram and max(ram - trials[best].added_ram, 1),
            "max_cycles": cycles,
        }
        return [
            pinned(corner, {name: limit for name, limit in limits.items() if limit})
            for corner in (*self._corners, *self._on_the_fly)
            if corner.profile == "speed" and corner.schedule == best.schedule
            if excess.get(corner, 2) > 1
        ]

    def _stand_in(self, corner: Options) -> Options:
        """Drafts for balance differ little from those for speed, so one survey serves both."""
        return replace(corner, profile="speed") if corner.profile == "balanced" else corner

    def _prospects(self, corner: Options, surveys: Mapping[Options, Survey]) -> list[Prospect]:
        found = surveys.get(self._stand_in(corner), Survey(())).prospects
        return [p for p in found if corner.profile != "balanced" or p.pins.get("unroll", 1) == 1]

    def _candidates(
        self, corners: Sequence[Options], surveys: Mapping[Options, Survey]
    ) -> list[_Candidate]:
        """Of two that look alike the balanced one is first, and so is kept."""
        return [
            _Candidate(corner, prospect)
            for corner in sorted(corners, key=lambda each: each.profile != "balanced")
            for prospect in self._prospects(corner, surveys)
        ]

    def _anchors(self, surveys: Mapping[Options, Survey]) -> list[Options]:
        """Round keys computed on the fly stand beside stored ones where RAM is short."""
        max_ram, corners = self._budget.max_ram, list(self._corners)
        keys = [each.ram for corner in corners for each in self._prospects(corner, surveys)]
        if max_ram and keys and min(keys) + _DEEP_STACK > max_ram:
            corners = [c for c in self._on_the_fly if self._prospects(c, surveys)] + corners
        return [corner for corner in corners if self._may_fit(corner, surveys)] or corners[:1]

    def _may_fit(self, corner: Options, surveys: Mapping[Options, Survey]) -> bool:
        """The size profile shares code in ways that no draft foresees."""
        return (prospects := self._prospects(corner, surveys)) == [] or any(
            self._budget.excess(each.flash // (1 + (corner.profile == "size")), *each.costs[1:])
            <= 1
            for each in prospects
        )


def _affordable(candidates: Sequence[_Candidate]) -> int:
    """Fewer for a long cipher, whose every search takes longer."""
    front = pareto(candidates, lambda each: each.costs)
    operations = median([each.prospect.operations for each in front] or [1])
    count = int(_AFFORDABLE_OPERATIONS // max(operations, 1)) - _CORNERS_WORTH
    return min(max(count, FEWEST_VARIANTS), MOST_VARIANTS)


def _likeliest(corner: Options, candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """The candidate that the corner's own search should arrive at, if there is any."""
    own = [each for each in candidates if each.corner == corner]
    return Objective(corner).ranked(own, lambda c: Merit(c.prospect.cycles, c.prospect.flash))[:1]


def _in_c(twins: Sequence[_Candidate]) -> list[Options]:
    """Drafts are no guide to what a compiler makes of C, so it gets one try, by a likely plan."""
    tries = [replace(each.options, lang="c") for each in twins if not each.corner.lang]
    return sorted(tries, key=lambda options: options.profile != "balanced")[:1]


def _widening(
    settled: Sequence[_Candidate], candidates: Sequence[_Candidate], count: int
) -> list[_Candidate]:
    """Takes from the predicted front, and from the one behind it once that is used up."""
    chosen = list(settled)
    while len(chosen) < len(settled) + count:
        taken = {each.costs for each in chosen}
        front = pareto([each for each in candidates if each.costs not in taken], lambda c: c.costs)
        if not front:
            break
        chosen.append(max(front, key=lambda each: _lead(each, chosen)))
    return chosen[len(settled) :]


def _lead(candidate: _Candidate, chosen: Sequence[_Candidate]) -> tuple[float, float]:
    """How far it is from being beaten by any of `chosen`, in its best count; then its balance."""
    leads = (
        max(log(theirs / ours) for ours, theirs in zip(candidate.costs, rival.costs, strict=True))
        for rival in chosen
    )
    return min(leads, default=0), -sum(map(log, candidate.costs))
