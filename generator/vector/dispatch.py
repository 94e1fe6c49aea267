"""Which kernels a call goes through, on each CPU and for each count."""

from math import ceil
from typing import NamedTuple

from lwcgen.generator.plan.ir import SCHEDULE_OF, Role
from lwcgen.generator.variant import Variant
from lwcgen.generator.vector.batch import Batch
from lwcgen.generator.vector.isa import AVX2, LEVELS, SSE2, SSSE3, U64, Isa
from lwcgen.generator.vector.vperm.core import VpermLibrary

_SCALAR_INSTRUCTIONS_PER_CYCLE = 2.5


class Tier(NamedTuple):
    """A kernel takes all the whole batches, and a last part of at least `least` blocks."""

    technique: str
    isa: Isa
    blocks: int
    least: int
    least_with_keys: int  # where each block brings its key


class Level(NamedTuple):
    """What is left after the `tiers` goes one block at a time."""

    needs: Isa
    tiers: tuple[Tier, ...]


def levels(
    core: Variant, role: Role, batch: Batch, block_bytes: int, technique: str | None
) -> list[Level]:
    """Best first. A level that would be like the next one is left out."""
    every = [Level(isa, _tiers(isa, core, role, batch, block_bytes, technique)) for isa in LEVELS]
    return [
        level
        for level, lower in zip(every, [*every[1:], None], strict=True)
        if lower is None or level.tiers != lower.tiers
    ]


def _tiers(
    level: Isa, core: Variant, role: Role, batch: Batch, block_bytes: int, technique: str | None
) -> tuple[Tier, ...]:
    cycles = core.library.figures.cycles
    schedule = cycles.get(SCHEDULE_OF.get(role, role), 0) / _SCALAR_INSTRUCTIONS_PER_CYCLE
    rival = cycles[role] / _SCALAR_INSTRUCTIONS_PER_CYCLE
    narrow: tuple[Tier, ...] = ()
    has_rival = technique != "bitslice"
    if isinstance(core.library, VpermLibrary) and level not in (SSSE3, AVX2):
        has_rival = False
    elif isinstance(core.library, VpermLibrary) and has_rival:
        lanes = level.vector_bytes // SSSE3.vector_bytes
        size = lanes * core.library.ways
        narrow = (Tier("vperm", level, size, size, size),)
        rival = core.library.kernels[role].issue_cycles / lanes
    isa = U64 if technique == "vperm" else SSE2 if level is SSSE3 else level
    if (technique == "vperm" and narrow) or (isa is U64 and batch.lane_bits > 1 and has_rival):
        return narrow
    isa = SSE2 if isa is U64 and batch.lane_bits > 1 else isa
    size, price = batch.blocks(isa), batch.schedule_cycles + batch.cycles(block_bytes)
    least = (min(ceil(price / max(each, 1)), size) for each in (rival, rival + schedule))
    return (Tier("bitslice", isa, size, *(least if has_rival else (1, 1))), *narrow)
