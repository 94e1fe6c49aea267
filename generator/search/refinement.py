"""Branch and bound over the stages: refines only the candidates that may still win."""

from collections.abc import Callable, Hashable, Sequence
from math import inf
from operator import le

from lwcgen.generator.search import margins
from lwcgen.generator.search.candidates import Candidate, Refiner, Stage
from lwcgen.generator.search.objective import CostVector, Objective


def best_of(
    roots: Sequence[Candidate], refiner: Refiner, objective: Objective, most: int | None = None
) -> Candidate | None:
    """The best linked candidate that comes of `roots` and fits the budgets, if any does.

    `most` limits the leaders of each stage further than their margins do.
    """
    stages: dict[Stage, list[Candidate]] = {stage: [] for stage in Stage}
    # If no design obeys the knobs, the best of them tells which knob to refuse.
    fresh = [each for each in roots if each.design.obeys] or list(roots)
    while True:
        for each in fresh:  # it grows, since an earlier search may have refined some
            stages[each.stage].append(each)
            fresh += each.refinements or ()
        prospects = _prospects(stages, objective)
        unfinished = (stage for stage in Stage if stage < Stage.LINKED and stages[stage])
        batches = (_contenders(stage, stages, prospects, objective, most) for stage in unfinished)
        batch = next(filter(None, batches), None) or _without_outlining(
            stages, prospects, objective
        )
        if not batch:
            fitting = [each for each in stages[Stage.LINKED] if each in prospects]
            return next(iter(objective.ranked(fitting, lambda each: each.cost)), None)
        refiner.refine(batch)
        fresh = [x for each in batch for x in each.refinements or ()]


def _prospects(
    stages: dict[Stage, list[Candidate]], objective: Objective
) -> dict[Candidate, CostVector]:
    """The cost to expect of each candidate that may still fit.

    That is its own estimate, so that candidates of one stage compare fairly. But if a budget
    leaves only slower forms of it, it drops back, and its rivals get their turn.
    """
    prospects: dict[Candidate, CostVector] = {}
    for stage in reversed(Stage):
        too_large = []
        for each in stages[stage]:
            if each.refinements is None:
                continue
            if costs := [prospects[x] for x in each.refinements if x in prospects]:
                prospects[each] = _in_hindsight(each, costs, objective)
            elif stage is Stage.LOWERED:
                too_large.append(each.cost)
        for each in stages[stage]:
            is_open = each.refinements is None and objective.fits(each.hope)
            # A design cannot fit if one that is better on every count has failed to.
            if is_open and not any(all(map(le, cost, each.cost)) for cost in too_large):
                prospects[each] = each.cost
    return prospects


def _in_hindsight(
    candidate: Candidate, refined: list[CostVector], objective: Objective
) -> CostVector:
    """Its estimate, raised where what it became is worse than the estimate's error allows."""
    cost, best = candidate.cost, min(refined, key=objective.score)
    work, flash = best.work / margins.CYCLES_ERROR * objective.has_budget, 0.0
    if objective.profile == "balanced" and candidate.stage is Stage.LOWERED:
        work, flash = max(work, best.work / candidate.error), best.flash / candidate.error
    return cost._replace(
        work=max(cost.work, work),
        flash=max(cost.flash, flash),
        slowest_call=min(each.slowest_call for each in refined),
    )


def _contenders(
    stage: Stage,
    stages: dict[Stage, list[Candidate]],
    prospects: dict[Candidate, CostVector],
    objective: Objective,
    at_most: int | None,
) -> list[Candidate]:
    """The leaders of a stage that have not been refined yet."""

    def score(candidate: Candidate) -> float:
        return objective.score(prospects[candidate])

    margin, most = _limit(stage, objective)
    # Only measured figures, and estimates of cycles, can be set against what is already linked.
    is_comparable = stage is Stage.OUTLINED or objective.profile == "speed"
    rivals = [*stages[stage], *stages[Stage.LINKED] * is_comparable]
    best = min((score(x) for x in rivals if x in prospects), default=inf)
    alive = [each for each in stages[stage] if each in prospects]
    if objective.weighs_flash and any(x.cost.flash < margins.TINY_BYTES for x in alive):
        margin, most = max(margin, margins.TINY.margin), margins.TINY.most
    near = [each for each in alive if score(each) <= margin * best]
    ranked = objective.ranked(near, prospects.__getitem__)
    if objective.profile == "size" and not objective.has_budget:
        ranked = _without_second_schedules(ranked, lambda x: x.cost.flash, margins.SECOND_SCHEDULE)
    elif stage is Stage.PROBED and not (objective.max_ram or objective.max_cycles):
        ranked = _without_second_schedules(ranked, score, 1)
    leaders = _varied(ranked, objective) if stage is Stage.LOWERED else _one_per_design(ranked)
    del leaders[at_most or most :]
    if stage is Stage.COMPILED and objective.profile == "size":
        leaders += [x for leader in leaders for x in _without_cell_loops(leader, ranked)]
    return list(dict.fromkeys(_to_link(x, objective) for x in leaders if x.refinements is None))


def _without_outlining(
    stages: dict[Stage, list[Candidate]],
    prospects: dict[Candidate, CostVector],
    objective: Objective,
) -> list[Candidate]:
    """Outlining may gain less than was hoped, so the leader without it gets a turn at the end."""
    if objective.profile != "balanced":
        return []
    plain = [x for x in stages[Stage.COMPILED] if x.weights and not x.weights.favours_size]
    rivals = [each for each in (*stages[Stage.LINKED], *plain) if each in prospects]
    leaders = objective.ranked(rivals, prospects.__getitem__)[:1]
    return [_to_link(x, objective) for x in leaders if x in plain and x.refinements is None]


def _limit(stage: Stage, objective: Objective) -> margins.Limit:
    if stage is Stage.OUTLINED:
        return margins.OUTLINED
    if stage is Stage.COMPILED:
        return margins.COMPILED[objective.profile]
    # Under a budget, a design that disappoints drops back and gives its place to the next.
    is_final = stage is Stage.PROBED or (objective.profile == "speed" and objective.has_budget)
    return (margins.PROBED if is_final else margins.LOWERED)[objective.profile]


def _without_second_schedules(
    ranked: list[Candidate], score: Callable[[Candidate], float], margin: float
) -> list[Candidate]:
    """Drops the designs with two schedules that trail a leader with one by more than `margin`."""
    if not (ranked and ranked[0].design.shared):
        return ranked
    return [x for x in ranked if x.design.shared or score(x) <= margin * score(ranked[0])]


def _varied(ranked: list[Candidate], objective: Objective) -> list[Candidate]:
    """Estimates err alike within a family, so after the two leaders come the best of each."""
    firsts: dict[Hashable, Candidate] = {}
    for each in ranked:
        firsts.setdefault(each.design.family, each)
    if not objective.weighs_flash:
        return list(dict.fromkeys([*ranked[:2], *firsts.values()]))
    # Designs that share their key may share code too, by more than their estimates show.
    distinct = {x.cost: x for x in reversed(ranked) if x.design.shared or x in firsts.values()}
    kept = [each for each in ranked if distinct.get(each.cost) is each]
    return sorted(kept, key=lambda each: each not in (*kept[:2], *firsts.values()))


def _one_per_design(ranked: list[Candidate]) -> list[Candidate]:
    """The best rolling of each design for each way to link it. The leader of each way is first."""
    firsts: dict[Hashable, Candidate] = {}
    for each in ranked:
        firsts.setdefault(each.weights, each)
    for each in ranked:
        firsts.setdefault((each.design, each.weights), each)
    return list(dict.fromkeys(firsts.values()))


def _without_cell_loops(leader: Candidate, ranked: list[Candidate]) -> list[Candidate]:
    """Its design with no loop over cells, if nearly as small: outlining may find more to share."""
    most = margins.CLOSE_ROLLING * leader.cost.flash
    alike = (x for x in ranked if x.design is leader.design and x.weights == leader.weights)
    return [x for x in alike if x.cost.flash <= most and not x.loops_over_cells][:1]


def _to_link(candidate: Candidate, objective: Objective) -> Candidate:
    """If it may not fit, its smallest sibling is linked first, which calibrates all of them.

    Which sibling that is does not depend on the budget. So what fits one budget is also found
    under any larger one.
    """
    is_doubtful = not objective.fits(candidate.cost, candidate.error)
    return candidate.siblings[0] if candidate.siblings and is_doubtful else candidate
