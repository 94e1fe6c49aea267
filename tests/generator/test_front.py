"""Profiles and budgets pick from one front, so none of them can beat another at its own aim."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from support.corpus import FOLDER
from support.devices import sampled
from support.strategies import specs

from lwcgen import dsl
from lwcgen.dsl.errors import UsageError
from lwcgen.generator import parallel
from lwcgen.generator.backends.interface import Frame
from lwcgen.generator.ir.nodes import SCHEDULE_OF
from lwcgen.generator.options import Options
from lwcgen.generator.parallel import share_out, using_processes
from lwcgen.generator.search import search
from lwcgen.generator.search.objective import MESSAGE_BYTES, NothingFitsError

TOLERANCE = 1.03
CPUS = ("avr", "msp430", "cortex-m3")
PROFILES = ("speed", "balanced", "size")
PINS = (
    *({"technique": each} for each in ("words", "tables", "sliced", "compact")),
    {"tables": "none"},
    {"table_bits": 4},
    {"share_tables": "yes"},
    {"share_tables": "no"},
    *({"unroll": each} for each in (1, 2, "full")),
    {"word_width": 8},
    {"shared_schedule": True},
)
SEEDS = (0, 2, 3, 4, 5, 6, 7)
ROUNDS = {
    "speck32_64": ("ROUNDS", (3, 5, 22)),
    "present80": ("ROUNDS", (2, 5, 31)),
    "led80": ("STEPS", (1, 3, 12)),
}
# Where the search is known to miss the tolerance, with today's factor.
BEATEN_BY_A_BUDGET = {(4, "cortex-m3"): 1.06}  # the round shares more code if it has no loop inside
LARGER_WITH_FEWER_ROUNDS = {  # two or three rounds are too few to fall into equal passes
    ("speck32_64", "cortex-m3"): 1.05,
    ("present80", "avr"): 1.04,
    ("present80", "cortex-m3"): 1.06,
}
FRAME = Frame("toy", ("a test",), {})
HERE = Path(__file__).parent


@cache
def random_cipher(number):
    drawn = []

    @seed(number)
    @settings(
        max_examples=4,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(specs())
    def draw(text):
        drawn.append(text)

    draw()
    return dsl.loads(drawn[-1])  # the first are the simplest that there are


@cache
def costs(cipher, options):
    """What each profile minimises."""
    variant = search(cipher, options)
    figures = variant.library.figures
    schedules = [figures.cycles[role] for role in SCHEDULE_OF.values() if role in figures.cycles]
    blocks = (sum(figures.cycles.values()) - sum(schedules)) * max(
        MESSAGE_BYTES // cipher.block_bytes, 1
    )
    work = blocks + sum(schedules[: 1 if variant.shared_schedule else None])
    return {"speed": work, "size": figures.flash_bytes, "balanced": work * figures.flash_bytes}


def assert_unbeaten(cipher, options, pins):
    own = costs(cipher, options)[options.profile]
    for pin in pins:
        with suppress(UsageError):
            assert own <= TOLERANCE * costs(cipher, replace(options, **pin))[options.profile], pin


@pytest.mark.parametrize(
    ("number", "arch", "profile"),
    sampled([(0, "avr", "speed"), (7, "msp430", "balanced")], SEEDS, CPUS, PROFILES),
)
def test_no_pinned_knob_and_no_other_profile_beats_a_profile(number, arch, profile):
    cipher = random_cipher(number)
    pins = [pin for pin in PINS if cipher.key or "shared_schedule" not in pin]
    pins += [{"profile": other} for other in PROFILES if other != profile]
    assert_unbeaten(cipher, Options(arch, profile=profile, tables="flash"), pins)


@pytest.mark.parametrize(("number", "arch"), sampled([(2, "avr")], SEEDS, CPUS))
def test_more_flash_never_gives_slower_code(number, arch):
    cipher, options = random_cipher(number), Options(arch, profile="speed", tables="flash")
    fastest, smallest = costs(cipher, options), costs(cipher, replace(options, profile="size"))
    low, high = smallest["size"], max(fastest["size"], smallest["size"])
    budgets = [round(low * (high / low) ** (step / 5)) for step in range(6)]
    ladder = [costs(cipher, replace(options, max_flash=budget)) for budget in budgets]
    assert all(found["size"] <= budget for found, budget in zip(ladder, budgets, strict=True))
    allowed = BEATEN_BY_A_BUDGET.get((number, arch), TOLERANCE)
    assert smallest["size"] <= allowed * min(found["size"] for found in ladder)
    for tighter, looser in pairwise([smallest, *ladder, fastest]):
        assert looser["speed"] <= TOLERANCE * tighter["speed"], budgets


@pytest.mark.parametrize(("number", "arch"), sampled([(3, "msp430")], SEEDS, CPUS))
def test_the_nearest_budget_that_fits_is_the_least(number, arch):
    cipher, options = random_cipher(number), Options(arch, profile="speed", tables="flash")
    with pytest.raises(NothingFitsError) as refusal:
        search(cipher, replace(options, max_flash=1))
    nearest = int(re.search(r"\d+$", str(refusal.value))[0])
    assert costs(cipher, replace(options, max_flash=nearest))["size"] <= nearest
    with pytest.raises(NothingFitsError, match=f"is --max-flash {nearest}$"):
        search(cipher, replace(options, max_flash=int(nearest / TOLERANCE)))


@pytest.mark.parametrize(("instance", "arch"), sampled([("speck32_64", "avr")], ROUNDS, CPUS))
def test_fewer_rounds_do_not_give_larger_code(instance, arch):
    param, counts = ROUNDS[instance]
    options = Options(arch, profile="size", tables="flash")
    sizes = [costs(dsl.load(instance, None, {param: n}), options)["size"] for n in counts]
    allowed = LARGER_WITH_FEWER_ROUNDS.get((instance, arch), TOLERANCE)
    assert all(fewer <= allowed * more for fewer, more in pairwise(sizes)), sizes


@pytest.mark.matrix
@pytest.mark.parametrize("arch", CPUS)
@pytest.mark.parametrize("spec", ["photon256", HERE / "katan32.lwc"], ids=["photon256", "katan32"])
def test_speed_is_unbeaten_on_ciphers_that_it_was_not_tuned_on(spec, arch):
    pins = [{"tables": "none"}, {"technique": "tables"}, {"profile": "balanced"}]
    options = Options(arch, profile="speed", only="encrypt", tables="flash")
    assert_unbeaten(dsl.load(spec), options, pins)


@pytest.mark.parametrize(
    ("name", "arch", "profile", "pin"),
    [
        ("xtea", "msp430", "size", {"word_width": 8}),  # its schedule rolls only on bytes
        ("lilliput", "cortex-m3", "balanced", {"technique": "tables"}),  # each key has its style
        ("midori64", "msp430", "balanced", {"technique": "tables"}),
        ("toy_words24", "msp430", "speed", {"word_width": 8}),
        ("toy_sbox6to4", "msp430", "speed", {"technique": "tables"}),
        ("toy_sbox5", "avr", "balanced", {"profile": "size"}),  # fused tables are too large
        ("toy_sbox3", "cortex-m3", "balanced", {"profile": "size"}),  # two linear steps in a row
    ],
)
def test_a_poor_first_try_does_not_rule_out_the_winner(name, arch, profile, pin):
    options = Options(arch, profile=profile, only="encrypt", tables="flash")
    assert_unbeaten(dsl.load(FOLDER / f"{name}.lwc"), options, [pin])


@pytest.mark.parametrize(
    ("name", "arch", "profile", "pin"),
    [
        ("pride", "avr", "speed", {"technique": "sliced"}),  # its formulas are S-boxes
        ("pride", "cortex-m3", "speed", {"technique": "tables"}),
        ("toy_period4", "cortex-m3", "balanced", {"word_width": 32}),  # bytes look too cheap
        ("roadrunner", "avr", "balanced", {"profile": "size"}),  # resident keys crowd the state
        ("xtea", "msp430", "size", {"technique": "words"}),  # loops over cells share less code
    ],
)
def test_the_winner_is_found_for_both_directions_together(name, arch, profile, pin):
    options = Options(arch, profile=profile, tables="flash")
    assert_unbeaten(dsl.load(FOLDER / f"{name}.lwc"), options, [pin])


@pytest.mark.parametrize("profile", ["speed", "size"])
def test_more_processes_give_the_same_code(profile, monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_A_PROCESS", 1)
    cipher, options = random_cipher(0), Options("avr", profile=profile)
    alone = search(cipher, options)
    with using_processes(2):
        shared = search(cipher, options)
    assert shared.library.files(FRAME) == alone.library.files(FRAME)


def test_jobs_run_in_other_processes_and_their_errors_are_raised_here(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))

    def effort(_):
        return parallel.WORTH_A_PROCESS

    with using_processes(None):
        here, there = share_out(lambda _: os.getpid(), [0, 1], effort)
        with pytest.raises(ZeroDivisionError):
            share_out(lambda number: 1 / number, [1, 0], effort)
    assert here == os.getpid() != there
