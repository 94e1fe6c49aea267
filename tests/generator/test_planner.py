"""Every recipe must give a right plan, including those that the search would never choose."""

from itertools import product

import pytest
from support.corpus import CORPUS
from support.planning import assert_plan_matches, planner_for, rolled

from lwcgen import dsl
from lwcgen.generator.analysis.readings import DECRYPTION, ENCRYPTION
from lwcgen.generator.plan import evaluate
from lwcgen.generator.plan.ir import Buffer
from lwcgen.generator.plan.roll import Rolling
from lwcgen.generator.planner.expanded_key import ExpandedKey, refitted
from lwcgen.generator.planner.recipe import Recipe, Technique

RECIPES = (
    Recipe(Technique.WORDS),
    Recipe(Technique.TABLES, pairing=2, fused=False, early_keys=True),
    Recipe(Technique.WORDS, packed=False, streamed_keys=False, table_bits=4),
    Recipe(Technique.SLICED),
    Recipe(Technique.TABLES),
    Recipe(Technique.TABLES, packed=False, share_tables=False, streamed_keys=False),
    Recipe(Technique.SLICED, drifting=False, early_keys=True),
)
WIDTHS = (8, 16, 32)
ROLLINGS = (Rolling(), Rolling(tight=True), Rolling(3), Rolling(tight=True), Rolling(2))
DIRECTIONS = (ENCRYPTION, DECRYPTION)


def names(entry):
    return entry.name


@pytest.mark.parametrize("entry", CORPUS, ids=names)
def test_one_recipe_for_each_spec(entry):
    def turn(choices):
        return choices[CORPUS.index(entry) % len(choices)]

    # Its inverse takes minutes by the dearer recipes, which the search never tries on it.
    direction = ENCRYPTION if entry.name == "gimli" else turn(DIRECTIONS)
    assert_plan_matches(entry.load(), direction, *map(turn, (RECIPES, WIDTHS, ROLLINGS)))


@pytest.mark.matrix
@pytest.mark.parametrize("entry", CORPUS, ids=names)
def test_every_recipe_for_each_spec(entry):
    cipher = entry.load()
    for number, (recipe, width) in enumerate(product(RECIPES, WIDTHS)):
        rolling = ROLLINGS[number % len(ROLLINGS)]
        assert_plan_matches(cipher, DIRECTIONS[number % 2], recipe, width, rolling)


@pytest.mark.parametrize(("cipher_bits", "schedule_bits"), [(32, 8), (8, 16), (16, 32)])
def test_a_schedule_may_have_other_limbs_than_its_cipher(cipher_bits, schedule_bits):
    cipher, keys, recipe = dsl.load("piccolo80"), ExpandedKey(True), RECIPES[0]
    planner_for(cipher, cipher_bits).cipher(ENCRYPTION, recipe, keys)
    slots = refitted(keys.slots, schedule_bits)
    assert slots != keys.slots

    def expanded(bits, slots):
        memory = {Buffer.KEY: bytearray(range(1, 11)), Buffer.KEYS: bytearray(keys.size)}
        evaluate.run(rolled(planner_for(cipher, bits).schedule(recipe, slots, False), bits), memory)
        return memory[Buffer.KEYS]

    assert expanded(schedule_bits, slots) == expanded(cipher_bits, keys.slots)
