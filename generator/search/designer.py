"""Lowers a cipher in many configurations, and pairs the best of them into designs."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from math import inf

from lwcgen.generator.analysis.analyses import DECRYPTION, ENCRYPTION
from lwcgen.generator.analysis.traits import Purpose
from lwcgen.generator.lowering.configuration import Configuration, Technique
from lwcgen.generator.lowering.expanded_key import ExpandedKey
from lwcgen.generator.lowering.lowerer import Lowerer
from lwcgen.generator.options import Options
from lwcgen.generator.records import replace
from lwcgen.generator.search import margins
from lwcgen.generator.search.bounds import BeatenError, Sampler, circuit_bound
from lwcgen.generator.search.builds import Builds
from lwcgen.generator.search.configurations import (
    NIBBLE,
    ConfigurationSpace,
    compactness,
    plainest,
    sharing_pairs,
)
from lwcgen.generator.search.designs import Design, Direction
from lwcgen.generator.search.estimates import ROUNDS, Interner, Lowered
from lwcgen.generator.search.homes import may_be_swept
from lwcgen.generator.search.hosting import with_hosted_tables
from lwcgen.generator.search.obedience import demands_on
from lwcgen.generator.search.objective import CostVector, Objective
from lwcgen.generator.search.schedules import Schedules
from lwcgen.generator.search.tuning import Record, Tuner


class Designer:
    """Works with one form of the trace and one limb width, for the profile in `options`."""

    def __init__(
        self,
        lowerer: Lowerer,
        schedules: Schedules,
        options: Options,
        builds: Builds,
        blocks: int,
        records: Sequence[Record],
        only_tables: bool,
    ) -> None:
        """`records`, one for each direction, are shared with the rival designers.

        With `only_tables`, it tunes just the best configuration that has tables.
        """
        self._only_tables = only_tables
        self._lowerer, self._options, self._blocks = lowerer, options, blocks
        self._builds = builds
        self._analyses, self._costs = self._lowerer.analyses, self._lowerer.costs
        self._objective = Objective(options.profile)
        self._keyed = self._analyses.key is not None
        self._intern = Interner()
        self._directions: dict[tuple[int, Configuration, bool, Direction | None], Direction] = {}
        self._beaten: dict[tuple[int, Configuration], float] = {}
        self._circuit_bound = cache(
            lambda at: circuit_bound(self._analyses.of(at, True), self._costs)
        )
        self._estimate = cache(self._new_estimate)
        self._demands = cache(partial(demands_on, self._analyses, options=options))
        self._schedules = schedules
        self._tuner = cache(lambda direction: self._new_tuner(direction, records[direction]))

    @property
    def is_repacked(self) -> bool:
        return self._analyses.purpose is Purpose.WORDS

    def seed(self, direction: int) -> None:
        if not self._analyses.is_vast(direction):
            self._tuner(direction).seed()

    def designs(self, wanted: tuple[int, ...], weighs_flash: bool) -> list[Design]:
        """Unless the caller `weighs_flash`, designs that can only be smaller are left out.

        The lines that lost are then freed, since the garbage collector is off.
        """
        is_partial = wanted[-1] >= len(self._analyses.routines)
        designs = [] if is_partial else self._paired(wanted, weighs_flash)
        for at, design in enumerate(designs if self._options.profile == "balanced" else ()):
            if (config := design.directions[0].config).technique is Technique.SLICED:
                periods = cache(partial(self._other_periods, wanted, config))
                designs[at] = replace(design, periods=periods)
                break
        if weighs_flash and self._costs.target.hosts_tables:
            designs += with_hosted_tables(designs)
        self._consider_homes([x for design in designs for x in design.directions], weighs_flash)
        self._directions.clear()
        self._estimate.cache_clear()
        self._intern = Interner()
        return designs

    def paired_with(self, others: Sequence[Design], weighs_flash: bool) -> list[Design]:
        """Its best encryption with each decryption of `others` that has a schedule of its own."""
        decryptions = dict.fromkeys(each.directions[1] for each in others if not each.shared)
        encryptions = self._shortlist(ENCRYPTION, None, 1)[:1]
        self._consider_homes(encryptions, weighs_flash)
        alike = [x for x in decryptions if x.cipher.costs.limb_bits == self._costs.limb_bits]
        return [Design(pair) for pair in product(encryptions, alike)]

    def _consider_homes(self, directions: Sequence[Direction], weighs_flash: bool) -> None:
        may_loop = self._options.technique is None and self._options.unroll is None
        for each in directions:
            each.cipher.consider_homes(weighs_flash, may_loop and not each.config.layered)

    def _other_periods(self, wanted: tuple[int, ...], config: Configuration) -> list[Design]:
        configs = [each for each in self._tuner(wanted[0]).periods(config) if each != config]
        must_share = self._options.shared_schedule and self._keyed
        if len(wanted) == 1 or not self._keyed:
            return [Design(tuple(self._lower(at, each) for at in wanted)) for each in configs]
        return [design for each in configs for design in self._sharing(each, must_share)]

    def _paired(self, wanted: tuple[int, ...], weighs_flash: bool) -> list[Design]:
        allowed = margins.TUNING[self._options.profile].pairing
        if weighs_flash and not self._objective.weighs_flash:
            allowed = margins.BUDGET_PAIRING
        shortlists = [self._shortlist(wanted[0], None, allowed)]
        if len(wanted) == 1 or not shortlists[0]:
            return [Design((each,)) for each in shortlists[0]]
        # Estimates of size are slow, so the second direction starts from what suited the first.
        follows = self._objective.weighs_flash or self._only_tables
        opposite = tuple(each.config for each in shortlists[0]) if follows else None
        shortlists.append(self._shortlist(wanted[1], opposite, allowed))

        vast = any(map(self._analyses.is_vast, wanted))
        chosen = (each.config for shortlist in shortlists for each in shortlist)
        configs = dict.fromkeys([plainest(self._options)] if vast else chosen)
        must_share = self._options.shared_schedule and self._keyed
        designs = [] if must_share else [Design(pair) for pair in product(*shortlists)]
        if weighs_flash and not (must_share or vast):
            # In one configuration the directions may share their tables, or even all their code.
            designs += [Design(tuple(self._lower(at, each) for at in wanted)) for each in configs]
        if self._keyed:
            if self._objective.weighs_flash:
                # One schedule for both may afford the constants that one for each could not.
                configs |= {replace(each, merged_constants=True): None for each in configs}
            designs += [design for each in configs for design in self._sharing(each, must_share)]
        return designs

    def _sharing(self, config: Configuration, must_share: bool) -> list[Design]:
        """The designs near `config` in which one expanded key serves both directions."""
        for_size, designs = self._objective.weighs_flash, []
        for first, second in sharing_pairs(config, for_size):
            encryption = self._lower(ENCRYPTION, first)
            decryption = self._lower(DECRYPTION, second, sharing=encryption)
            if must_share or decryption.keys.size == encryption.keys.size:
                designs.append(Design((encryption, decryption), shared=True))
        if for_size and not designs and config.merged_constants:
            # A constant that follows a key in one direction comes before it in the other.
            return self._sharing(replace(config, merged_constants=False), must_share)
        return designs

    def _shortlist(
        self, direction: int, opposite: tuple[Configuration, ...] | None, allowed: float
    ) -> list[Direction]:
        """The tuned configurations that are within `allowed` of the record, with final circuits."""
        if self._analyses.is_vast(direction):
            plain = self._lower(direction, plainest(self._options))
            return [plain] if plain.cipher.tables or not self._only_tables else []
        tuner = self._tuner(direction)
        return [
            self._polished(direction, config)
            for config in tuner.tuned(opposite, 1 if self._only_tables else None)
            if tuner.score(config)
            <= tuner.record.score * (margins.CIRCUIT_SEARCH if config.has_circuits else allowed)
        ]

    def _polished(self, direction: int, config: Configuration) -> Direction:
        """With the best circuits, unless their inversions cost the schedule more than they save."""
        polished = self._lower(direction, config)
        if self._options.profile != "balanced" or self._options.key is not None:
            return polished
        quick = self._lower(direction, config, quick=True)
        return min(polished, quick, key=lambda each: self._estimate(each, True))

    def _new_tuner(self, direction: int, record: Record) -> Tuner:
        if may_be_swept(self._analyses.routines[direction].nodes, self._costs):
            record = Record()  # its estimates show nothing of a sweep, so no rival may rule it out
        traits = self._analyses.traits(direction)
        # What encryption adds in one go, decryption may take away in two.
        mixes_bits = traits.mixes_bits or self._analyses.traits(ENCRYPTION).mixes_bits
        traits = replace(traits, mixes_bits=mixes_bits)
        return Tuner(
            ConfigurationSpace(self._options, traits, self._costs, self._keyed),
            partial(self._score, direction),
            lambda config: self._lower(direction, config, quick=True),
            partial(self._period, direction),
            record,
            self._options.profile,
        )

    def _score(self, direction: int, config: Configuration, bound: float = inf) -> float:
        """Stops once `bound` is passed: within the first rounds, or before the schedule."""
        if self._beaten.get((direction, config), 0) > bound:
            return self._beaten[direction, config]
        if self._is_ruled_out(direction, config, has_bound=bound < inf):
            return inf
        try:
            lowered = self._lower(direction, config, quick=True, bound=bound)
        except BeatenError as beaten:
            self._beaten[direction, config] = beaten.score
            return beaten.score
        if self._only_tables and not lowered.cipher.tables:
            return inf
        alone, cipher = self._estimate(lowered, False), lowered.cipher
        doubt = margins.SPILL_DOUBT * cipher.spill_cycles / max(cipher.cycles, 1)
        record = self._tuner(direction).record.score
        to_beat = min(bound, record) if doubt > margins.MOSTLY_SPILLS else bound
        if alone > to_beat >= alone * (1 - doubt) and doubt > margins.WORTH_MEASURING:
            # Only its spills would rule it out, and their estimate may be far too high.
            build = self._builds.function(cipher.rolled(ROUNDS), self._costs.weights)
            cipher.cycles, cipher.spill_cycles = build.measures.cycles, 0
            self._estimate.cache_clear()
            alone = self._estimate(lowered, False)
        if alone > bound or not self._objective.weighs_flash or self._options.key is not None:
            return alone
        return self._estimate(lowered, True)

    def _period(self, direction: int, config: Configuration) -> int:
        """Layouts are slow to find, so a configuration that is ruled out gets none."""
        has_bound = self._tuner(direction).record.score < inf
        is_out = self._is_ruled_out(direction, config, has_bound)
        return 1 if is_out else self._lowerer.period(direction, config)

    def _is_ruled_out(self, direction: int, config: Configuration, has_bound: bool) -> bool:
        """Whether it cannot win, which is known without lowering it."""
        if self._only_tables:
            tabled = config.technique is Technique.TABLES or self._demands(direction).has_sboxes
            if config.technique is Technique.SLICED or not (config.table_bits and tabled):
                return True
        is_new = (direction, config, True, None) not in self._directions
        may_lose = config.has_circuits and is_new and has_bound
        return may_lose and self._tables_beat_circuits(direction)

    def _tables_beat_circuits(self, direction: int) -> bool:
        """Whether code with tables is better on every count than any circuit could be."""
        lowered = (each for key, each in self._directions.items() if key[0] == direction)
        tabled = [each.cipher.cycles for each in lowered if not each.config.has_circuits]
        if not tabled or self._analyses.traits(direction).in_slices:
            return False
        least = self._circuit_bound(direction)
        is_slower = least.cycles > min(tabled) or self._options.profile == "size"
        return is_slower and (least.size >= least.table_bytes or self._options.profile == "speed")

    def _new_estimate(self, direction: Direction, schedules: bool) -> float:
        objective, design = self._objective, Design((direction,))
        cost = design.estimate(self._blocks, schedules=schedules, flash=objective.weighs_flash)
        return objective.score(cost)

    def _lower(
        self,
        direction: int,
        config: Configuration,
        *,
        quick: bool = False,
        sharing: Direction | None = None,
        bound: float = inf,
    ) -> Direction:
        """`quick` takes circuits that are quickly found, and `sharing` lends its expanded key."""
        key = direction, config, quick and config.has_circuits, sharing
        if key in self._directions:
            return self._directions[key]
        compact = compactness(self._options, self._costs, config)
        rounds = self._analyses.rounds(direction)
        # Only estimates for size consider loops over cells, which may shrink a round any amount.
        may_shrink = compact or (compact is None and self._costs.weights.favours_size)

        def least_score(cycles: float, straight_bytes: float, table_bytes: float) -> float:
            code = 0 if may_shrink else straight_bytes / max(rounds, 1) / margins.INNER_ROUNDS
            return self._objective.score(CostVector(self._blocks * cycles, code + table_bytes))

        sampler = Sampler(self._costs, least_score, bound) if bound < inf else None
        inherited = sharing.keys if sharing else None
        keys = ExpandedKey(config.streamed_keys, inherited, config.kept_keys, config.resident_keys)
        straight = self._lowerer.cipher(direction, config, keys, key[2], sampler)
        has_formulas = not (config.has_circuits and self._demands(direction).has_sboxes)
        backwards = direction == DECRYPTION and not (sharing or self._analyses.running)
        bits, period = (
            self._schedule_bits(direction, config),
            self._lowerer.period(direction, config),
        )
        self._directions[key] = Direction(
            config,
            self._intern(Lowered(straight, self._costs, compact, rounds, has_formulas)),
            keys,
            partial(self._schedules.ranked, bits, keys, backwards, period > 1),
            self._demands(direction),
        )
        return self._directions[key]

    def _schedule_bits(self, direction: int, config: Configuration) -> int:
        """A schedule takes the cipher's table width, so as to share its tables, if it has any."""
        may_narrow = self._objective.weighs_flash and not self._options.table_bits
        if may_narrow and not self._demands(direction).has_sboxes:
            return min(config.table_bits, NIBBLE)
        return config.table_bits
