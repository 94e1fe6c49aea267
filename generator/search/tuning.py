"""Finds the best configurations for one direction, by changing one field at a time."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from math import inf
from typing import Protocol

from msgspec import Struct

from lwcgen.generator.lowering.configuration import Configuration, Technique
from lwcgen.generator.lowering.linear.lookups import LINEAR
from lwcgen.generator.options import Profile
from lwcgen.generator.records import replace
from lwcgen.generator.search import margins
from lwcgen.generator.search.configurations import Change, ConfigurationSpace
from lwcgen.generator.search.designs import Direction

# These change the expanded key and not the rounds, so for size the best start tries them for all.
_KEY_ORDER: tuple[Change, ...] = ({"streamed_keys": False}, {"kept_keys": True})
_SHORTEST_PERIOD = 2


class Score(Protocol):
    def __call__(self, config: Configuration, bound: float = inf) -> float:
        """Lower is better. A score above `bound` may be only a lower bound."""


class Record(Struct):
    """The best score of one direction so far, on any limbs and for any form of the trace."""

    score: float = inf


class Tuner(Struct, frozen=True):
    space: ConfigurationSpace
    score: Score
    lowered: Callable[[Configuration], Direction]
    period: Callable[[Configuration], int]  # how many layouts the layers go through
    record: Record
    profile: Profile

    def seed(self) -> None:
        """Scores the starts, so that the record bounds every tuner before any of them tunes."""
        self._contenders(self.space.starts())

    def tuned(
        self, opposite: Sequence[Configuration] | None, most: int | None = None
    ) -> list[Configuration]:
        """The best first. It starts from what suited the `opposite` direction, if that is given.

        Of the starts, it tunes the best `most`.
        """
        found: list[Configuration] = []
        for config in self._distinct(self._contenders(opposite or self.space.starts()))[:most]:
            if found and opposite is None:
                config = self._best(config, [config.keyed_like(min(found, key=self.score))])
            length = len(self.lowered(config).cipher.line)
            has_rival = any(each.layered == config.layered for each in found)
            is_slow = self.profile == "size" and length > margins.LONGEST_TUNED_FULLY
            allowed = margins.SLOW_TUNING if has_rival and is_slow else self._margin(config)
            if found and self.score(config) > allowed * self.record.score:
                continue
            space = self.space
            steps = (
                space.neighbours_backwards(config) if opposite else space.neighbours(config, length)
            )
            settled = _KEY_ORDER if found and self.profile == "size" else ()
            if opposite is None:
                config = self._with_best_period(config)
            for changes in (*steps, [{"kept_keys": True}], [{"resident_keys": True}]):
                useful = [x for x in changes if x not in settled and self._matters(x, config)]
                config = self._best(config, [replace(config, **each) for each in useful])
            self.record.score = min(self.record.score, self.score(config))
            found += config, self._best(config, [] if found else space.companions(config))
            # Keys that stay in registers may crowd out the state, by more than the estimate shows.
            found += [replace(config, resident_keys=False)] * config.resident_keys
            # If other pairs of cells gain so little, only compiling both can tell.
            plain, bar = replace(config, pairing=1), margins.PAIRING_NOISE * self.score(config)
            if self.score(plain, bar) < bar:
                found.append(plain)
        return self._distinct(found)

    def periods(self, config: Configuration) -> Iterator[Configuration]:
        """Sliced configurations whose layouts repeat ever sooner: slower, but with less code."""
        config = replace(config, drifting=True, period=0)
        while (period := self.period(config)) > 1:
            yield config
            if period < 2 * _SHORTEST_PERIOD or 0 < config.period < period:
                break
            config = replace(config, period=period // 2)
        yield replace(config, drifting=False, period=0)

    def _with_best_period(self, config: Configuration) -> Configuration:
        if config.technique is not Technique.SLICED:
            return config
        if self.profile == "balanced":
            return self._best(config, self.periods(config))
        return self._best(config, [replace(config, drifting=self.profile == "speed")])

    def _contenders(self, configs: Sequence[Configuration]) -> list[Configuration]:
        """Those that tuning may yet bring ahead of the record."""
        for config in configs:
            score = self.score(config, self._margin(config) * self.record.score)
            self.record.score = min(self.record.score, score)
        bounds = {config: self._margin(config) * self.record.score for config in configs}
        return [
            config for config, bound in bounds.items() if self.score(config, bound) <= bound < inf
        ]

    def _margin(self, config: Configuration) -> float:
        row = margins.TUNING[self.profile]
        if self.space.has_dense_pairings(config):
            return max(row.tables, margins.DENSE_PAIRING)
        if self.profile == "balanced" and self.period(config) >= 2 * _SHORTEST_PERIOD:
            return margins.LONG_PERIOD
        gains_much = config.technique is Technique.TABLES or not config.drifting
        return row.tables if gains_much else row.others

    def _distinct(self, configs: Iterable[Configuration]) -> list[Configuration]:
        """The best first. Two with the same order, score and length are taken to be one."""
        firsts: dict[Hashable, Configuration] = {}
        for each in sorted(configs, key=self.score):
            length = len(self.lowered(each).cipher.line)
            firsts.setdefault((self.score(each), length, each.layered), each)
        return list(firsts.values())

    def _best(self, config: Configuration, rivals: Iterable[Configuration]) -> Configuration:
        bar = self.score(config) / (margins.SIZE_NOISE if self.profile == "size" else 1)
        for rival in rivals:
            if (score := self.score(rival, bar)) < bar:
                config, bar = rival, score
        return config

    def _matters(self, change: Change, config: Configuration) -> bool:
        """Whether `change` would find anything to act on in the code of `config`."""
        direction = self.lowered(config)
        match change:
            case {"merged_constants": False}:
                return direction.keys.has_constants or config.has_circuits  # which invert bits
            case {"streamed_keys": False}:
                return direction.keys.is_repetitive
            case {"kept_keys": True}:
                return direction.keys.repeats_soon
            case {"resident_keys": True} if self.space.has_pinned_loop:
                return False  # such a loop may take in a last, unlike key, and then queues them all
            case {"resident_keys": True}:
                return direction.keys.cycles_within(direction.cipher.costs.target.registers // 2)
            case {"linear_tables": False}:
                return any(table.name == LINEAR for table in direction.cipher.tables)
        return True
