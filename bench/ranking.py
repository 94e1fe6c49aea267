"""The figure of merit of Dinu et al., and their two other ways to choose an implementation."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import NamedTuple

from lwcgen.bench.folders import Implementation
from lwcgen.bench.measurement import Device
from lwcgen.bench.records import ROUNDS_BROKEN
from lwcgen.dsl.errors import UsageError


class Metrics(NamedTuple):
    flash: float
    ram: float
    cycles: float


EQUAL_WEIGHTS = Metrics(1, 1, 1)


@dataclass(frozen=True, slots=True)
class Entrant:
    name: str
    cipher: str
    device: Device
    metrics: Metrics
    block_bits: int
    key_bits: int

    @property
    def memory_share(self) -> float:
        device, metrics = self.device, self.metrics
        return metrics.flash / device.flash_bytes + metrics.ram / device.ram_bytes


@dataclass(frozen=True, slots=True)
class Choice:
    implementation: str
    value: float


@dataclass(frozen=True, slots=True)
class Selection:
    """A cipher's best implementations on one device."""

    merit: Choice
    memory_share: Choice  # of the device's flash, plus that of its RAM
    cycles: Choice


@dataclass(frozen=True, slots=True)
class Rank:
    cipher: str
    figure_of_merit: float  # lower is better
    block_bits: int
    key_bits: int
    rounds_broken: float | None
    devices: Mapping[str, Selection]


def checked_weights(weights: Sequence[float]) -> Metrics:
    if len(weights) != len(Metrics._fields) or not all(0 <= each < inf for each in weights):
        raise UsageError("--weights takes three numbers from 0 up: for flash, RAM and cycles")
    if not any(weights):
        raise UsageError("--weights needs one that is more than 0")
    return Metrics(*weights)


def entrants(implementations: Mapping[str, Implementation], number: int) -> list[Entrant]:
    return [
        _entrant(name, found, Metrics(flash, ram, cycles))
        for name, found in implementations.items()
        for scenario in found.measurement.scenarios
        if scenario.number == number and scenario.comparable
        if (flash := scenario.flash_bytes) and (ram := scenario.ram_bytes)
        if (cycles := scenario.cycles)
    ]


def merits(field: list[Entrant], weights: Metrics) -> dict[str, float]:
    """Each entrant's weighted sum of its metrics over the least of any on its device."""
    least: dict[Device, Metrics] = {}
    for entrant in field:
        so_far = least.get(entrant.device, entrant.metrics)
        least[entrant.device] = Metrics(*map(min, so_far, entrant.metrics))

    def merit(entrant: Entrant) -> float:
        terms = zip(weights, entrant.metrics, least[entrant.device], strict=True)
        return sum(weight * value / best for weight, value, best in terms)

    return {entrant.name: merit(entrant) for entrant in field}


def rank(
    implementations: Mapping[str, Implementation], scenario: int, weights: Metrics = EQUAL_WEIGHTS
) -> list[Rank]:
    return rank_entrants(entrants(implementations, scenario), weights)


def rank_entrants(field: list[Entrant], weights: Metrics) -> list[Rank]:
    """Best first. A cipher measured on fewer devices comes after those measured on more."""
    merit = merits(field, weights)
    grouped: dict[str, dict[str, list[Entrant]]] = defaultdict(lambda: defaultdict(list))
    for entrant in field:
        grouped[entrant.cipher][entrant.device.name].append(entrant)
    sizes = {entrant.cipher: (entrant.block_bits, entrant.key_bits) for entrant in field}
    ranks = []
    for cipher, by_device in grouped.items():
        devices = {device: _select(rivals, merit) for device, rivals in by_device.items()}
        mean = fmean(selection.merit.value for selection in devices.values())
        ranks.append(Rank(cipher, mean, *sizes[cipher], ROUNDS_BROKEN.get(cipher), devices))
    return sorted(ranks, key=lambda found: (-len(found.devices), found.figure_of_merit))


def _entrant(name: str, found: Implementation, metrics: Metrics) -> Entrant:
    measured = found.measurement
    return Entrant(
        name, found.cipher, measured.device, metrics, measured.block_bits, measured.key_bits
    )


def _select(rivals: list[Entrant], merit: Mapping[str, float]) -> Selection:
    def least(value: Callable[[Entrant], float]) -> Choice:
        winner = min(rivals, key=value)
        return Choice(winner.name, value(winner))

    return Selection(
        merit=least(lambda entrant: merit[entrant.name]),
        memory_share=least(lambda entrant: entrant.memory_share),
        cycles=least(lambda entrant: entrant.metrics.cycles),
    )
