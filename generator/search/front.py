"""One cipher's candidates on one back end. Profiles and budgets only pick among them."""

from collections.abc import Hashable, Iterable
from copy import copy
from functools import cache, partial
from math import ceil

from lwcgen.dsl import Cipher
from lwcgen.dsl.errors import UsageError
from lwcgen.generator.analysis.analyses import DECRYPTION, ENCRYPTION, Analyses
from lwcgen.generator.analysis.normalise import analyse, repacked
from lwcgen.generator.backends.registry import backend_for, target_info
from lwcgen.generator.backends.variant import Variant
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.weights import FASTEST, SMALLEST, Weights
from lwcgen.generator.lowering.lowerer import Lowerer
from lwcgen.generator.options import Options, Profile
from lwcgen.generator.progress import Progress
from lwcgen.generator.records import replace
from lwcgen.generator.search import margins, pairs
from lwcgen.generator.search.builds import Builds
from lwcgen.generator.search.candidates import Candidate, Refiner, cost_of
from lwcgen.generator.search.configurations import BYTE, NIBBLE
from lwcgen.generator.search.designer import Designer
from lwcgen.generator.search.designs import Design
from lwcgen.generator.search.grouping import with_grouped_lookups
from lwcgen.generator.search.objective import MESSAGE_BYTES, WEIGHTS, Objective
from lwcgen.generator.search.outcome import require_obedience, variant_of
from lwcgen.generator.search.refinement import best_of
from lwcgen.generator.search.schedules import Schedules
from lwcgen.generator.search.tuning import Record

DIRECTIONS = {None: (ENCRYPTION, DECRYPTION), "encrypt": (ENCRYPTION,), "decrypt": (DECRYPTION,)}


class Front:
    """Candidates are made only when a question needs them, and are kept for the next question.

    An answer depends neither on the earlier questions nor on the clock.
    """

    def __init__(self, cipher: Cipher, options: Options, progress: Progress | None = None) -> None:
        """Questions may differ from `options` in their profile, budgets and `--tables none`."""
        self._directions = DIRECTIONS[options.only]
        self._backend = backend = backend_for(options)
        bits = options.word_width if options.word_width in backend.limb_widths else None
        target = target_info(options, FASTEST)
        costs = Costs(backend.cost, target, bits or backend.limb_widths[0], FASTEST)
        self._analyses = list(analyse(cipher, self._directions, options, costs))
        self._roles = [self._analyses[0].role(direction) for direction in self._directions]
        self._blocks = max(MESSAGE_BYTES // cipher.block_bytes, 1)
        self._cipher, self._paired = cipher, pairs.PairedDesigns()
        self._builds, self._trial_builds = Builds(self._backend), Builds(self._backend)
        self._progress = progress
        self._designs = cache(self._new_designs)
        self._grouped = cache(with_grouped_lookups)
        self._records: dict[Options, list[Record]] = {}

    def best(self, options: Options) -> Variant:
        """The best variant for the profile, within the budgets and the pinned knobs."""
        objective = Objective.of(options)
        self._builds.start_search()
        winner = self._search(options, objective) or self._search(options, objective.relaxed())
        if winner is None:
            assert options.pairs == "only"
            raise pairs.refusal()
        require_obedience(winner, options)
        if not objective.fits(winner.cost):
            raise objective.refusal(winner.cost)
        variant = variant_of(winner, options)
        if pairs.may_pair(self._cipher, options):
            return pairs.with_pair(variant, winner, options, self._builds)
        return variant

    def better_with_tables(self, options: Options, without: Variant) -> Variant | None:
        """A variant whose rounds use tables, if one beats the best that was found `without`.

        It is only reported, so the search is short: each step follows its leader alone.
        """
        objective, winner = Objective.of(options), None
        if objective.has_budget:  # the designs and builds of up to three profiles fill the memory
            self._designs.cache_clear()
            self._builds = Builds(self._backend)
        refiner = Refiner(self._builds, options, objective, self._roles, self._blocks)
        own = cost_of(without.library.figures, self._roles, self._blocks, without.shared_schedule)
        to_beat = objective.score(own) / margins.WORTH_REPORTING
        profiles = list(WEIGHTS)
        for profile in profiles[profiles.index(objective.profile) :]:
            designs = self._designs(_tuning(options, profile), objective.weighs_flash, True)
            roots = _distinct(map(refiner.lowered, designs))
            if roots and all(objective.score(each.hope) >= to_beat for each in roots):
                break
            winner = best_of(roots, refiner, objective, most=1)
            if winner or not objective.has_budget:
                break
        if winner is None or not winner.design.obeys or options.pairs == "only":
            return None
        return variant_of(winner, options) if objective.score(winner.cost) < to_beat else None

    def _search(self, options: Options, objective: Objective) -> Candidate | None:
        """Starts with the designs that are tuned for the objective's own profile.

        Those that are tuned for less flash are slower, so they are made only if a budget bites.
        """
        calls = self._blocks / 2 if options.pairs == "only" and options.only else self._blocks
        refiner = Refiner(self._builds, options, objective, self._roles, ceil(calls))
        profiles = list(WEIGHTS)
        is_short = len(self._analyses[0].routines[0].nodes) <= margins.SHORT_TRACE
        needs_all = (
            objective.max_ram or objective.max_cycles or (is_short and objective.weighs_flash)
        )
        roots: list[Candidate] = []
        for profile in profiles[0 if needs_all else profiles.index(objective.profile) :]:
            designs = self._designs(_tuning(options, profile), objective.weighs_flash, False)
            if objective.max_flash:
                designs = [x for design in designs for x in (design, *design.periods())]
                designs += [x for design in designs for x in self._grouped(design)]
            if options.pairs == "only":
                designs = self._paired.among(designs)
            roots += (tuned := _distinct(map(refiner.lowered, designs)))
            if not (tuned or needs_all or objective.has_budget):
                return None
            if needs_all or not tuned:
                continue
            favourite = min(tuned, key=lambda each: Objective(profile).score(each.cost))
            if objective.fits(favourite.cost, favourite.error):
                winner = best_of(roots, refiner, objective)
                if winner and not _is_cramped(winner, favourite, objective):
                    break
        else:
            winner = best_of(roots, refiner, objective)
        is_free = not (options.table_bits or options.technique or options.unroll)
        is_free &= options.pairs != "only"
        if winner and is_free and _has_room_for_pairs(winner, objective):
            tuning = replace(_tuning(options, "balanced"), technique="compact", table_bits=BYTE)
            roots += _distinct(map(refiner.lowered, self._designs(tuning, True, False)))
            return best_of(roots, refiner, objective)
        return winner

    def _new_designs(self, options: Options, weighs_flash: bool, only_tables: bool) -> list[Design]:
        records = [Record(), Record()]
        if only_tables:
            records = list(map(copy, self._records.get(replace(options, tables="none"), records)))
        else:
            self._records[options] = records
        designs: list[Design] = []
        for designer in self._designers(options, records, only_tables):
            if designer.is_repacked and len(self._directions) > 1:
                designs += designer.paired_with(designs, weighs_flash)
            designs += designer.designs(self._directions, weighs_flash)
        return designs

    def _designers(
        self, options: Options, records: list[Record], only_tables: bool
    ) -> list[Designer]:
        widths = self._limb_widths(options.word_width, options.profile)
        # Prices depend a little on the order in which they are asked, so no two tunings share any.
        prices = cache(partial(Costs, self._backend.cost))

        @cache
        def lowerer(analyses: Analyses, bits: int, weights: Weights) -> Lowerer:
            costs = prices(target_info(options, weights), bits, weights)
            return Lowerer(analyses, costs, self._progress)

        weights, designers = WEIGHTS[options.profile], []
        # A schedule runs only once, so its bytes weigh more than its cycles unless speed is all.
        once = FASTEST if weights == FASTEST else SMALLEST
        is_free = once == SMALLEST and options.word_width is None
        narrower = [
            bits for bits in self._backend.limb_widths[1:2] if is_free and bits < min(widths)
        ]
        forms = [(bits, analyses) for bits in widths for analyses in self._analyses]
        costs = lowerer(self._analyses[0], widths[0], weights).costs
        others = repacked(self._analyses[0], costs)
        forms += [(widths[0], each) for each in others if self._directions[0] < len(each.routines)]
        for bits, analyses in forms:
            if analyses not in self._analyses and len(self._directions) > 1:
                # Other words may suit encryption alone, so they must not rule out the spec's own.
                records = [copy(records[0]), records[1]]
            own = lowerer(analyses, bits, weights)
            mixes = own.costs.target.mixes_limbs
            limbs = dict.fromkeys([bits, *widths * mixes])
            schedules = Schedules(
                [lowerer(analyses, each, once) for each in limbs],
                [lowerer(analyses, each, once) for each in narrower * mixes],
            )
            designers.append(
                Designer(
                    own,
                    schedules,
                    options,
                    self._trial_builds,
                    self._blocks,
                    records,
                    only_tables,
                )
            )
            designers[-1].seed(self._directions[0])
        return designers

    def _limb_widths(self, pinned: int | None, profile: Profile) -> list[int]:
        offered = self._backend.limb_widths
        if pinned is not None:
            if pinned not in offered:
                choices = " or ".join(map(str, sorted(offered)))
                raise UsageError(f"--word-width must be {choices} for this --arch and --lang")
            return [pinned]
        natural, *others = offered[:2]
        # Narrower limbs only add operations, unless some word or cell leaves part of a limb empty.
        analyses = self._analyses[0]
        traits = analyses.traits(ENCRYPTION)
        widths = {stage[0].width for stage in analyses.of(ENCRYPTION, False).stages}
        narrowest = min(width % natural or natural for width in (0, traits.cell_bits, *widths))
        if profile != "size":
            others = [bits for bits in others if 2 * bits >= natural]
        return [natural, *(bits for bits in others if bits > natural or narrowest <= bits)]


def _tuning(options: Options, profile: Profile) -> Options:
    """What designs are tuned under: the pinned knobs and a profile, but no budget."""
    return replace(options, profile=profile, max_flash=None, max_ram=None, max_cycles=None)


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Different configurations often give the same code."""
    firsts: dict[Hashable, Candidate] = {}
    for each in candidates:
        ciphers = tuple(direction.cipher for direction in each.design.directions)
        firsts.setdefault((ciphers, each.design.shared, each.cost), each)
    return list(firsts.values())


def _has_room_for_pairs(winner: Candidate, objective: Objective) -> bool:
    """Whether it looks up one nibble at a time, and leaves the flash for a table of two."""
    room = (objective.max_flash or 0) - winner.cost.flash
    bits = {each.config.table_bits for each in winner.design.directions if each.demands.has_sboxes}
    return objective.profile != "size" and bits == {NIBBLE} and room >= (1 << BYTE) - (2 << NIBBLE)


def _is_cramped(winner: Candidate, favourite: Candidate, objective: Objective) -> bool:
    """Whether a budget has made the winner much worse than the favourite design could be."""
    compiled = [x for each in favourite.refinements or () for x in each.refinements or [each]]
    best = min(objective.score(each.cost) for each in compiled or [favourite])
    return objective.has_budget and objective.score(winner.cost) > margins.CRAMPED * best
