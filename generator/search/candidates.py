"""A candidate at each of its stages, and the work that takes it from one stage to the next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import partial
from itertools import product
from math import inf

from msgspec import Struct

from lwcgen.generator.backends.interface import Figures
from lwcgen.generator.ir.nodes import SCHEDULE_OF, Function, Loop, Role
from lwcgen.generator.ir.weights import BALANCED, LEAN, THRIFTY, Weights
from lwcgen.generator.options import Options
from lwcgen.generator.passes.rolling.roll import Rolling
from lwcgen.generator.records import replace
from lwcgen.generator.search import margins
from lwcgen.generator.search.builds import (
    Builds,
    FunctionBuild,
    LibraryBuild,
    compile_all,
    link_all,
)
from lwcgen.generator.search.designs import Design
from lwcgen.generator.search.estimates import Lowered
from lwcgen.generator.search.objective import CostVector, Objective, pareto
from lwcgen.generator.search.rollings import Rollings, is_far_larger, without_laggards


class Stage(IntEnum):
    """How far a candidate has been built. Each stage costs more, and knows the figures better."""

    LOWERED = 0  # straight lines, priced operation by operation
    PROBED = 1  # unless only size counts: the directions compiled, but not their schedules
    COMPILED = 2  # each function rolled in one way, and compiled on its own
    OUTLINED = 3  # for size: linked, but for a slow last step that gains much the same for all
    LINKED = 4  # the figures are final


class Rolled(Struct, frozen=True, eq=False):
    """One function of a candidate."""

    function: Function
    rolling: Rolling
    build: FunctionBuild

    @property
    def has_loop(self) -> bool:
        return any(type(statement) is Loop for statement in self.function.body)


class Candidate(Struct, eq=False):
    stage: Stage
    design: Design
    cost: CostVector
    error: float  # the factor by which its flash and cycles may be too high or too low
    functions: Mapping[Role, Rolled] = {}
    weights: Weights | None = None  # that it is linked for
    library: LibraryBuild | None = None
    # Under a budget: all rollings of its design, the smallest first, until one has been linked.
    siblings: Sequence[Candidate] = ()
    refinements: list[Candidate] | None = None  # what it became at the next stage

    @property
    def hope(self) -> CostVector:
        """The least that it may turn out to cost."""
        return self.cost.scaled(1 / self.error, 1 / self.error)

    @property
    def loops_over_cells(self) -> bool:
        """Whether it was rolled so in a direction. Its schedules do not count."""
        schedules = SCHEDULE_OF.values()
        return any(x.rolling.lanes for role, x in self.functions.items() if role not in schedules)


class Refiner:
    """Takes candidates to their next stage."""

    def __init__(
        self,
        builds: Builds,
        options: Options,
        objective: Objective,
        roles: Sequence[Role],
        blocks: int,
    ) -> None:
        """`roles` has the function of each wanted direction, and a message is `blocks` long."""
        self._builds, self._options, self._objective = builds, options, objective
        self._roles, self._blocks = roles, blocks
        self._has_schedules = options.key is None and roles[0] in SCHEDULE_OF

    def lowered(self, design: Design) -> Candidate:
        return Candidate(Stage.LOWERED, design, self._estimate(design), margins.LOWERED_ERROR)

    def _estimate(self, design: Design) -> CostVector:
        cost = self._hoped(design, self._has_schedules)
        return cost if self._options.key is None else cost._replace(ram=0)

    def _hoped(self, design: Design, schedules: bool) -> CostVector:
        """A budget for speed lets in designs for size. Their spills are left out, so all are."""
        objective = self._objective
        cost = design.estimate(self._blocks, schedules=schedules, flash=objective.weighs_flash)
        if objective.profile != "speed" or not objective.max_flash:
            return cost
        spills = sum(each.cipher.spill_cycles for each in design.directions)
        return cost._replace(work=cost.work - self._blocks * spills)

    def refine(self, batch: Sequence[Candidate]) -> None:
        """All of `batch` are at one stage."""
        if batch[0].stage is Stage.LOWERED and self._objective.profile != "size":
            probes = [self._probes(each) for each in batch]
            compile_all(x for each in probes for xs in each for x in xs)
            for candidate, builds in zip(batch, probes, strict=True):
                candidate.refinements = self._probed(candidate, builds)
        elif batch[0].stage < Stage.COMPILED:
            rollings = [self._rollings(each) for each in batch]
            compile_all(x.build for each in rollings for xs in each.values() for x in xs)
            for candidate, options in zip(batch, rollings, strict=True):
                candidate.refinements = list(self._compiled(candidate.design, options))
        else:
            libraries = [self._library(each) for each in batch]
            link_all(libraries)
            for candidate, library in zip(batch, libraries, strict=True):
                linked = self._linked(candidate, library)
                candidate.refinements = [linked, *self._leaner(linked)]

    def _probes(self, candidate: Candidate) -> list[list[FunctionBuild]]:
        """Each direction's rollings, or the most unrolled one if only cycles count."""
        first = 0 if self._objective.weighs_flash else -1
        return [
            [
                each.build
                for rolling in list(self._ways(direction.cipher, role, candidate.design))[first:]
                for each in self._rolled(direction.cipher, role, rolling)
            ]
            for role, direction in zip(self._roles, candidate.design.directions, strict=True)
        ]

    def _probed(self, candidate: Candidate, probes: list[list[FunctionBuild]]) -> list[Candidate]:
        """With the best figures of its directions that may fit. The schedules stay estimated."""
        objective, whole = self._objective, candidate.cost
        own = self._hoped(candidate.design, schedules=False)
        costs = []
        for builds in product(*probes):
            cycles = [each.measures.cycles for each in builds]
            flash = _flash(builds) * objective.weighs_flash
            costs.append(
                whole._replace(
                    work=whole.work - own.work + self._blocks * sum(cycles),
                    flash=whole.flash - own.flash + flash,
                    block_cycles=max(cycles),
                )
            )
        fitting = [each for each in costs if objective.fits(each, 1 / margins.LOWERED_ERROR)]
        best = sorted(fitting, key=objective.score)[:1]
        return [replace(candidate, stage=Stage.PROBED, cost=each) for each in best]

    def _rollings(self, candidate: Candidate) -> dict[Role, list[Rolled]]:
        design = candidate.design
        functions = {r: [x.cipher] for r, x in zip(self._roles, design.directions, strict=True)}
        for role, owner in zip(self._roles, design.key_owners * self._has_schedules, strict=False):
            best, *others = owner.schedules(True)
            if self._objective.profile != "size" and best.costs.weights.favours_size:
                others.sort(key=partial(self._product_with, design, best))
            del others[margins.COMPILED_SCHEDULES - 1 :]
            if self._objective.profile == "size":
                others = [each for each in others if not is_far_larger(each.least_bytes, best)]
            functions[SCHEDULE_OF[role]] = [best, *others]
        return {
            role: [
                rolled
                for each in choices
                for rolling in self._close_ways(each, role, design)
                for rolled in self._rolled(each, role, rolling)
            ]
            for role, choices in functions.items()
        }

    def _product_with(self, design: Design, usual: Lowered, schedule: Lowered) -> float:
        """The design's flash times its work, with `schedule` in place of the `usual` one."""
        work, flash, *_ = self._estimate(design)
        flash += schedule.least_bytes - usual.least_bytes
        return flash * (work + schedule.cycles - usual.cycles)

    def _ways(self, lowered: Lowered, role: Role, design: Design) -> Rollings:
        is_cipher = role in self._roles
        calls = self._blocks if is_cipher else 1
        cost = self._estimate(design)
        return Rollings(lowered, calls, is_cipher, cost, self._objective, self._options)

    def _close_ways(self, lowered: Lowered, role: Role, design: Design) -> Iterable[Rolling]:
        """If only cycles count, those that may be nearly as fast as the fastest."""
        ways = self._ways(lowered, role, design)
        if self._objective.weighs_flash or not ways.is_cipher:
            return ways

        def cycles(rolling: Rolling) -> int:
            return self._rolled(lowered, role, rolling)[0].build.measures.cycles

        slack = margins.LOWERED_ERROR * self._objective.slack(ways.design_cost) / ways.calls
        return without_laggards(ways, cycles, slack)

    def _rolled(self, lowered: Lowered, role: Role, rolling: Rolling) -> list[Rolled]:
        """For speed within a budget, loops that were made for size are also compiled for speed."""
        function, weights = lowered.rolled(rolling, role), [lowered.costs.weights]
        objective = self._objective
        has_inner_loops = rolling.lanes or rolling.homes or rolling.nested or rolling == Rolling()
        wants_speed = objective.profile == "speed" and objective.max_flash and role in self._roles
        if wants_speed and has_inner_loops and weights[0].favours_size:
            weights.append(BALANCED)
        return [Rolled(function, rolling, self._builds.function(function, x)) for x in weights]

    def _compiled(self, design: Design, options: dict[Role, list[Rolled]]) -> Iterator[Candidate]:
        """The combinations of rollings that no other beats, each with every way to link it."""
        watches_stack = bool(self._objective.max_ram)

        def costs(rolled: Rolled) -> tuple[int, ...]:
            cycles, code, stack = rolled.build.measures
            return cycles, code + sum(x.size for x in rolled.build.tables), stack * watches_stack

        combinations = []
        for chosen in product(*(pareto(each, costs) for each in options.values())):
            functions = dict(zip(options, chosen, strict=True))
            if design.shared and self._has_schedules:
                functions[Role.DECRYPT_SCHEDULE] = functions[Role.ENCRYPT_SCHEDULE]
            combinations.append((functions, self._cost(design, _unlinked(functions))))
        for weights in self._link_weights(design.directions[0].cipher.costs.weights):
            yield from self._linkable(design, combinations, weights)

    def _link_weights(self, own: Weights) -> list[Weights]:
        """Outlining trades cycles for bytes, so both ends are offered where both count."""
        if self._objective.has_budget or self._objective.profile == "balanced":
            return [own, BALANCED if own.favours_size else THRIFTY]
        return [THRIFTY if self._objective.profile == "size" and not own.favours_size else own]

    def _linkable(
        self,
        design: Design,
        combinations: list[tuple[dict[Role, Rolled], CostVector]],
        weights: Weights,
    ) -> list[Candidate]:
        found = []
        for functions, cost in combinations:
            ciphers = [functions[role] for role in self._roles]
            if (
                weights.favours_size
                and len(ciphers) == 2
                and ciphers[0].rolling == ciphers[1].rolling
            ):
                code = sum(each.build.measures.code_bytes for each in ciphers)
                cost = cost._replace(flash=cost.flash - margins.SHARED_IF_ALIKE * code)
            hoped, error = cost.scaled(*margins.LINK_EFFECTS[weights]), margins.COMPILED_ERROR
            found.append(Candidate(Stage.COMPILED, design, hoped, error, functions, weights))
        found = pareto(found, lambda each: (each.cost.flash, *each.cost))
        if weights.favours_size and self._objective.has_budget:
            # Outlining is slow, and would undo unrolling, so few rollings are worth it.
            rolled = [x for x in found if all(y.rolling.unroll == 1 for y in x.functions.values())]
            found = list(dict.fromkeys([found[0], *pareto(rolled, lambda x: x.cost[:1])]))
        for each in found if self._objective.has_budget else ():
            each.siblings = found
        return found

    def _library(self, candidate: Candidate) -> LibraryBuild:
        assert candidate.weights
        rough = candidate.stage is Stage.COMPILED and candidate.weights.favours_size
        functions = {role: each.build for role, each in candidate.functions.items()}
        for role in self._roles if candidate.weights == LEAN else ():
            functions[role] = self._builds.function(candidate.functions[role].function, LEAN)
        return self._builds.library(functions, candidate.weights, rough)

    def _linked(self, candidate: Candidate, library: LibraryBuild) -> Candidate:
        hoped, cost = candidate.cost, self._cost(candidate.design, library.figures)
        doubt = max(margins.OUTLINED_ERROR, 1 + margins.OUTLINED_BYTES / cost.flash)
        stage, error = (Stage.OUTLINED, doubt) if library.rough else (Stage.LINKED, 1)
        # What linking added to this rolling, such as padding, it will add to the others too.
        flash, ram = cost.flash - hoped.flash, cost.ram - hoped.ram
        for each in candidate.siblings:
            each.cost = each.cost._replace(flash=each.cost.flash + flash, ram=each.cost.ram + ram)
            each.siblings = ()
            if not library.rough:  # outlining saves more in some rollings than in others
                each.error = margins.CALIBRATED_ERROR
                each.error *= margins.USUAL_LEAN_GAIN if self._may_be_leaner(each) else 1
        return replace(candidate, stage=stage, cost=cost, error=error, library=library)

    def _may_be_leaner(self, candidate: Candidate) -> bool:
        wants_speed = self._objective.profile == "speed" and self._objective.max_flash
        return bool(wants_speed and candidate.weights and not candidate.weights.favours_size)

    def _leaner(self, linked: Candidate) -> list[Candidate]:
        """Code that just misses its flash budget is compiled again, to give up a few cycles."""
        excess = linked.cost.flash / (self._objective.max_flash or inf)
        if not (self._may_be_leaner(linked) and 1 < excess <= margins.MOST_LEAN_GAIN):
            return []
        lean = replace(linked, weights=LEAN, siblings=())
        return [self._linked(lean, self._library(lean))]

    def _cost(self, design: Design, figures: Figures) -> CostVector:
        cost = cost_of(figures, self._roles, self._blocks, design.shared)
        keys = max(each.keys.size for each in design.directions) * (self._options.key is None)
        return cost._replace(ram=cost.ram + keys)


def cost_of(figures: Figures, roles: Sequence[Role], blocks: int, shared: bool) -> CostVector:
    """For so many `blocks` through each of `roles`. Its RAM leaves out the expanded key."""
    cycles = figures.cycles
    each_block = [cycles[role] for role in roles]
    schedules = [cycles[role] for role in SCHEDULE_OF.values() if role in cycles]
    return CostVector(
        work=blocks * sum(each_block) + sum(schedules[: 1 if shared else None]),
        flash=figures.flash_bytes,
        ram=figures.static_ram_bytes + max(figures.stack_bytes.values()),
        block_cycles=max(each_block),
        slowest_call=max(cycles.values()),
    )


def _unlinked(functions: Mapping[Role, Rolled]) -> Figures:
    """The sum of the parts, before linking adds padding and shares code."""
    builds = {role: each.build for role, each in functions.items()}
    cycles = {role: each.measures.cycles for role, each in builds.items()}
    stack = {role: each.measures.stack_bytes for role, each in builds.items()}
    return Figures(cycles, stack, _flash(builds.values()), 0, exact=False)


def _flash(builds: Iterable[FunctionBuild]) -> int:
    distinct = set(builds)
    tables = frozenset().union(*(each.tables for each in distinct))
    return sum(x.measures.code_bytes for x in distinct) + sum(table.size for table in tables)
