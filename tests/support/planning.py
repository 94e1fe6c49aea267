"""Plans ciphers for a made-up machine, so that the planner is tested apart from any back end."""

import random

from lwcgen.generator.analysis.readings import DECRYPTION, Readings
from lwcgen.generator.backend import FASTEST, Cost
from lwcgen.generator.costs import Costs, Habits
from lwcgen.generator.plan import evaluate
from lwcgen.generator.plan.finish import finish
from lwcgen.generator.plan.ir import Buffer, Fill, Kind, Role
from lwcgen.generator.plan.roll import Roller, Rolling
from lwcgen.generator.planner.expanded_key import ExpandedKey
from lwcgen.generator.planner.planner import Planner
from lwcgen.generator.planner.recipe import Recipe, Technique
from lwcgen.generator.synthesis.gates import Style


def step_cost(operation, limb_bits, goal):
    """Shifts go a bit at a time, as on the small machines."""
    limbs = max(len(operation.results), 1)
    steps = {
        Kind.SHL: limbs * operation.number,
        Kind.SHR: limbs * operation.number,
        Kind.ROTL: (limbs + 1) * min(operation.number, limb_bits - operation.number),
        Kind.LOOKUP: 4,
        Kind.XOR_IF: 2,
        Kind.PICK: 2 * sum(not isinstance(pick, Fill) for pick in operation.picks),
    }.get(operation.kind, limbs)
    return Cost(steps, 2 * steps)


def costs(limb_bits=8, goal=FASTEST, cost=step_cost):
    return Costs(cost, Habits(Style(True, False, False, False), 26, 8), limb_bits, goal)


def planner_for(cipher, limb_bits=8, decrypting=False):
    routines = [cipher.encryption, *([cipher.decryption] if decrypting else [])]
    return Planner(Readings(cipher.schedule, routines, cipher.source.text), costs(limb_bits))


def rolled(line, limb_bits=8, rolling=None, cost=step_cost):
    roller = Roller(line, costs(limb_bits, cost=cost))
    return finish(roller, rolling or Rolling(), Role.ENCRYPT, limb_bits)


def assert_plan_matches(cipher, direction, recipe, limb_bits, rolling, cost=step_cost):
    """`cost` prices the rolling."""
    backwards = direction == DECRYPTION
    planner = planner_for(cipher, limb_bits, backwards)
    keys = ExpandedKey(recipe.streamed_keys)
    lines = [planner.cipher(direction, recipe, keys, quick=True)]
    if cipher.key:
        plain_words = Recipe(Technique.WORDS, packed=recipe.packed)
        lines.insert(0, planner.schedule(plain_words, keys.slots, backwards))
    seeded = random.Random(cipher.instance)
    key, plain = seeded.randbytes(cipher.key_bytes), seeded.randbytes(cipher.block_bytes)
    given, expected = (plain, cipher.encrypt(key, plain))[:: -1 if backwards else 1]
    memory = {
        Buffer.KEY: bytearray(key),
        Buffer.KEYS: bytearray(seeded.randbytes(keys.size)),
        Buffer.BLOCK: bytearray(given),
    }
    for line in lines:
        evaluate.run(rolled(line, limb_bits, rolling, cost), memory)
    assert memory[Buffer.BLOCK] == expected
