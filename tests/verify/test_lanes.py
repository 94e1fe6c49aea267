"""The graph that folds lanes, against a plain one in which every lane has gates of its own."""

import random

import pytest

from lwcgen.verify.logic import words
from lwcgen.verify.logic.graph import Graph
from lwcgen.verify.logic.lanes import LaneGraph
from lwcgen.verify.logic.simulation import Simulation
from lwcgen.verify.logic.tables import Table, counting

LANES, BITS = (1, 2, 3), 3
CASES = 1 << BITS * (1 + len(LANES))
TABLE = Table.of([3, 0, 1, 3], 2)
GATES = [
    *[lambda graph, a, b, c: words.xor(graph, a, b)] * 4,
    lambda graph, a, b, c: words.and_(graph, a, words.invert(b)),
    lambda graph, a, b, c: words.or_(graph, a, b),
    lambda graph, a, b, c: tuple(map(graph.mux, a, b, c)),
    lambda graph, a, b, c: tuple(graph.lookup(TABLE, pair)[1] for pair in zip(a, b, strict=True)),
    lambda graph, a, b, c: words.rotate_left(a, 1),
    lambda graph, a, b, c: (a[0], b[1], c[0]),
]


def start(shared, blocks):
    """Words with one bit in each lane."""
    return [*((bit,) * len(LANES) for bit in (1, *shared)), *zip(*blocks, strict=True)]


@pytest.mark.parametrize("seed", range(40))
def test_a_bit_of_a_lane_is_that_lanes_function_for_all_inputs(seed):
    source, folded, plain = random.Random(seed), LaneGraph(["key", "block"]), Graph()
    key, block = folded.unknown("key", BITS), folded.unknown("block", BITS)
    folded.make_private(["block"])
    inputs = [plain.unknown("input", BITS) for _ in (0, *LANES)]
    ours = start(key, [folded.in_lane(lane, block) for lane in LANES])
    theirs = start(inputs[0], inputs[1:])
    for _ in range(25):
        gate, picks = source.choice(GATES), source.choices(range(len(ours)), k=3)
        for graph, made in ((folded, ours), (plain, theirs)):
            made.append(gate(graph, *(made[pick] for pick in picks)))
    traces = words.split(counting(BITS * len(inputs)), BITS)
    truth = simulated(plain, words.join(inputs), words.join(traces))
    # A shared bit must not depend on the block, so it is given a block that no lane has.
    blocks = [(0,) * BITS, *traces[1:]]
    views = [simulated(folded, key + block, traces[0] + own) for own in blocks]
    for bit, real in zip(words.join(ours), words.join(theirs), strict=True):
        if (lane := folded.lane([bit])) is not None:
            assert views[lane].trace(*folded.plain((bit,))) == truth.trace(real)


def simulated(graph, inputs, traces):
    given = {bit >> 1: trace for bit, trace in zip(inputs, traces, strict=True)}
    return Simulation(graph, range(len(graph)), given, CASES)


def test_a_masked_swap_takes_its_sums_apart_and_a_product_of_lanes_stays_mixed():
    graph = LaneGraph(["block"])
    block, (key,) = graph.unknown("block", 2), graph.unknown("key", 1)
    graph.make_private(["block"])
    (a, _), (_, b) = graph.in_lane(1, block), graph.in_lane(2, block)
    change = graph.xor(graph.xor(a, key), b ^ 1)
    assert graph.lane([change]) is None
    assert graph.xor(change, b ^ 1) == graph.xor(a, key)
    assert graph.lane([graph.and_(a, b)]) is None
