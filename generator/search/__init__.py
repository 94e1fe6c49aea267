"""The whole path from a cipher to one self-checked variant."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

from lwcgen.dsl import Cipher
from lwcgen.dsl.errors import UsageError
from lwcgen.generator.analysis.readings import DECRYPTION, ENCRYPTION, Readings
from lwcgen.generator.backend import Backend, Goal
from lwcgen.generator.backends import backend_for, habits_for
from lwcgen.generator.costs import Costs
from lwcgen.generator.options import Options
from lwcgen.generator.plan.ir import Role
from lwcgen.generator.planner.planner import Planner
from lwcgen.generator.search.candidates import Workshop
from lwcgen.generator.search.designs import Design, Drafter
from lwcgen.generator.search.linking import Linker
from lwcgen.generator.search.objective import MESSAGE_BYTES, Objective
from lwcgen.generator.search.outcome import variant_of
from lwcgen.generator.search.phrasings import phrasings
from lwcgen.generator.search.tuning import Record
from lwcgen.generator.selfcheck import self_check
from lwcgen.generator.variant import Variant

Progress = Callable[[str], None]

_DIRECTIONS = {None: (ENCRYPTION, DECRYPTION), "encrypt": (ENCRYPTION,), "decrypt": (DECRYPTION,)}
_DESIGNS = {"speed": 2, "balanced": 2, "size": 4}  # to compile, for each goal


@contextmanager
def without_collector() -> Iterator[None]:
    """Plans are millions of small objects with few cycles, so collecting them is waste."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def search(cipher: Cipher, options: Options, progress: Progress | None = None) -> Variant:
    return checked(best_variant(cipher, options, progress), cipher, options)


def checked(variant: Variant, cipher: Cipher, options: Options) -> Variant:
    """Runs it, which only a variant that fits in the CPU's memory allows."""
    self_check(cipher, variant, options.key)
    return variant


@without_collector()
def best_variant(cipher: Cipher, options: Options, progress: Progress | None = None) -> Variant:
    """Plans the cipher in many ways, and compiles the promising plans.

    The search is bounded by the work done, never by the clock, so its answer is always the same.
    """
    backend = backend_for(options)
    objective = Objective(options)
    wanted = _DIRECTIONS[options.only]
    roles = (Role.ENCRYPT, Role.DECRYPT) if cipher.key else (Role.PERMUTE, Role.UNPERMUTE)
    blocks = max(MESSAGE_BYTES // cipher.block_bytes, 1)
    workshop = Workshop(backend, objective, [roles[direction] for direction in wanted], blocks)

    designs = _draft(cipher, wanted, backend, objective, progress)
    candidates = [each for design in designs for each in workshop.candidates(design)]
    return variant_of(Linker(backend, workshop, objective).best(candidates), options)


def _draft(
    cipher: Cipher,
    wanted: Sequence[int],
    backend: Backend[Any],
    objective: Objective,
    progress: Progress | None,
) -> list[Design]:
    options = objective.options
    readings = list(phrasings(cipher, wanted, options))
    designs = []
    for goal in objective.goals:
        records = [Record(), Record()]
        widths = _limb_widths(backend, options, readings[0], goal)
        habits = habits_for(options, goal)
        costs = [Costs(backend.cost, habits, limb_bits, goal) for limb_bits in widths]
        planners = [Planner(reading, each, progress) for each, reading in product(costs, readings)]
        drafters = []
        for planner in planners:
            others = [
                each
                for each in planners
                if each is not planner and each.readings is planner.readings and habits.mixes_limbs
            ]
            drafters.append(Drafter([planner, *others], objective, records))
            if not objective.only_speed:
                drafters[-1].scout(wanted[0])
        drafted = [design for drafter in drafters for design in drafter.designs(wanted)]
        designs += drafters[0].best(drafted, _DESIGNS[options.profile])
    return designs


def _limb_widths(
    backend: Backend[Any], options: Options, readings: Readings, goal: Goal
) -> Sequence[int]:
    if options.word_width is None:
        natural, *others = backend.limb_widths[:2]
        # Narrower limbs can only pay for a cipher of narrow parts.
        traits = readings.traits(ENCRYPTION)
        narrowest = min(traits.narrowest, traits.cell_bits or natural)
        if not goal.favours_size:
            others = [bits for bits in others if 2 * bits >= natural]
        return [natural, *(bits for bits in others if bits > natural or narrowest <= bits)]
    if options.word_width not in backend.limb_widths:
        offered = " or ".join(map(str, sorted(backend.limb_widths)))
        raise UsageError(f"--word-width must be {offered} for this --arch and --lang")
    return [options.word_width]
