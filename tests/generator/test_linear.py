"""Programs for linear maps: right for any map, and short for the structured ones."""

from functools import reduce
from math import inf
from operator import xor
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.planning import costs, costs_on

from lwcgen.generator.backends.registry import backend_for, target_info
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.evaluate import compute
from lwcgen.generator.ir.flat import Constant
from lwcgen.generator.ir.nodes import Kind
from lwcgen.generator.ir.weights import FASTEST, SMALLEST
from lwcgen.generator.lowering.line import Line
from lwcgen.generator.lowering.linear import terms
from lwcgen.generator.lowering.linear.problem import (
    LinearMap,
    Output,
    PartialSolution,
    Source,
    block_of,
)
from lwcgen.generator.lowering.linear.solve import Methods, Solver
from lwcgen.generator.options import Options


def map_of(function, limbs, width):
    """The map that `function` makes of a word of `limbs` limbs."""
    edges = [(bit, to) for bit in range(limbs * width) for to in set_bits(function(1 << bit))]

    def block(source, output):
        inside = [(a, b) for a, b in edges if (a // width, b // width) == (source, output)]
        return block_of(((a % width, b % width) for a, b in inside), width)

    outputs = tuple(
        Output((1 << width) - 1, tuple((s, block(s, o)) for s in range(limbs) if block(s, o)))
        for o in range(limbs)
    )
    return LinearMap((Source(word=0),) * limbs, outputs)


def set_bits(number):
    return [bit for bit in range(number.bit_length()) if number >> bit & 1]


def solve_and_check(function, limbs, width, table_bits=0, weights=FASTEST, serial=False, arch=None):
    methods = Methods(table_bits, serial=serial)
    prices = costs_on(arch, weights) if arch else costs(width, weights)
    program = Solver(prices).solve(map_of(function, limbs, width), methods)
    line = Line()
    outputs = line.copy(program.template, program.inputs, "")
    mask = (1 << width) - 1
    for word in [1 << bit for bit in range(limbs * width)] + [(1 << limbs * width) - 1]:
        values = {value: word >> (at * width) & mask for at, value in enumerate(program.inputs)}

        def read(value, values=values):
            return value.number if isinstance(value, Constant) else values[value]

        for operation in line.operations:
            results = compute(operation, list(map(read, operation.operands)), width)
            values.update(zip(operation.results, results, strict=True))
        assert sum(read(v) << (at * width) for at, v in enumerate(outputs)) == function(word)
    return line.operations


def from_images(images):
    def function(word):
        result = 0
        for bit in set_bits(word):
            result ^= images[bit]
        return result

    return function


@st.composite
def maps(draw):
    width, limbs = draw(st.sampled_from([(8, 1), (8, 2), (8, 4), (16, 2), (32, 1)]))
    bits = width * limbs
    digits = draw(st.permutations(range(bits.bit_length() - 1)))
    flip, amount = draw(st.integers(0, bits - 1)), draw(st.integers(0, bits - 1))
    shuffled = [
        sum((bit >> at & 1) << to for at, to in enumerate(digits)) ^ flip for bit in range(bits)
    ]
    images = draw(
        st.one_of(
            st.just([1 << to for to in shuffled]),
            st.just([1 << (bit + amount) % bits ^ 1 << bit >> flip for bit in range(bits)]),
            st.permutations([1 << bit for bit in range(bits)]),
            st.lists(st.integers(0, (1 << bits) - 1), min_size=bits, max_size=bits),
        )
    )
    return from_images(images), limbs, width, draw(st.sampled_from([0, 4, 8]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(maps())
def test_any_map_is_computed(case):
    solve_and_check(*case)


def test_a_rotation_by_whole_limbs_is_free():
    assert solve_and_check(lambda x: (x << 8 | x >> 24) & 0xFFFFFFFF, 4, 8) == []


def test_a_rotation_of_a_word_is_one_operation():
    (rotation,) = solve_and_check(lambda x: (x << 9 | x >> 23) & 0xFFFFFFFF, 4, 8)
    assert (rotation.kind, rotation.number) == (Kind.ROTL, 1)


def test_a_transposition_is_three_rounds_of_masked_swaps():
    line = solve_and_check(from_images([1 << (bit % 8 * 8 + bit // 8) for bit in range(64)]), 8, 8)
    assert sum(operation.kind is Kind.AND for operation in line) == 3 * 4
    assert not any(operation.kind is Kind.PICK for operation in line)


def times(a, b):
    product = 0
    for bit in reversed(range(8)):
        product = product << 1 ^ 0x11B * (product >> 7) ^ a * (b >> bit & 1)
    return product


@pytest.mark.parametrize(("row", "doublings"), [((2, 3, 1, 1), 4), ((14, 11, 13, 9), 7)])
def test_a_matrix_over_a_field_shares_its_doublings(row, doublings):
    images = [
        sum(times(row[(bit // 8 - out) % 4], 1 << bit % 8) << (8 * out) for out in range(4))
        for bit in range(32)
    ]
    line = solve_and_check(from_images(images), 4, 8)
    assert sum(operation.kind is Kind.XOR_IF for operation in line) == doublings


@pytest.mark.parametrize("row", [(2, 3, 1, 1), (3, 1, 1, 2)])
def test_a_circulant_within_a_limb_takes_two_rotations_and_one_subtraction(row):
    images = [
        sum(times(row[(bit // 8 - out) % 4], 1 << bit % 8) << (8 * out) for out in range(4))
        for bit in range(32)
    ]
    line = solve_and_check(from_images(images), 1, 32, arch="cortex-m0")
    assert [count(kind, line) for kind in (Kind.ROTL, Kind.SUB, Kind.XOR_IF)] == [2, 1, 0]


@pytest.mark.parametrize("taps", [(0, 1, 3), (2, 5, 7), (1, 6), (3, 7, 8), (0, 4, 9)])
@pytest.mark.parametrize("bit", [0, 3, 7])
def test_a_bit_of_each_byte_goes_to_several_places(bit, taps):
    def spread(word):
        bits = word >> bit & 0x01010101
        return reduce(xor, (bits << tap for tap in taps)) & 0xFFFFFFFF

    solve_and_check(spread, 1, 32, arch="cortex-m0")


def test_the_parity_of_four_lanes_takes_two_sums():
    def parity(word):
        return reduce(xor, word.to_bytes(4)) * 0x01010101

    assert count(Kind.XOR, solve_and_check(parity, 1, 32, arch="cortex-m3")) == 2


@pytest.mark.parametrize(("limbs", "width"), [(2, 8), (1, 16)])
def test_a_dense_matrix_may_go_column_by_column(limbs, width):
    images = [Random(bit).getrandbits(16) for bit in range(16)]
    line = solve_and_check(from_images(images), limbs, width, weights=SMALLEST, serial=True)
    assert [each.kind for each in line] == ([*[Kind.XOR_IF] * limbs, Kind.SHR] * 16)[:-1]


@pytest.mark.matrix
@pytest.mark.parametrize("lang", ["asm", "c"])
@pytest.mark.parametrize("arch", ["avr", "msp430", "cortex-m3", "cortex-m0"])
@pytest.mark.parametrize("weights", [FASTEST, SMALLEST])
def test_the_bound_on_picks_never_exceeds_their_price(arch, lang, weights):
    options, random = Options(arch, lang=lang), Random(0)
    backend = backend_for(options)
    for width in backend.limb_widths:
        prices = Costs(backend.cost, target_info(options, weights), width, weights)
        full = (1 << width) - 1
        for _ in range(25):
            amounts = {random.choice([0, 8 % width, random.randrange(width)]) for _ in range(3)}
            diagonals = [
                terms._Diagonal(random.randrange(2), at, 255 << random.randrange(width) & full, 0)
                for at in sorted(amounts)
            ]
            picks = terms._picks(diagonals, random.choice([0, full]), width)
            bound, price = (terms._weigh_picks(prices, picks, limit) for limit in (0, inf))
            assert bound <= price + 1e-6


def test_equal_terms_of_one_output_cancel():
    solution = PartialSolution.start(map_of(lambda x: x ^ x >> 8 ^ x >> 16, 3, 8), costs(8))
    first, _, last = solution.values
    solution.values[1] = first  # as after a rewrite that finds two sources to be one
    whole, *_ = terms.sum_terms(solution)
    assert whole is last


def sliced(function, cells, bits):
    """`function` of `cells` cells as a map between `bits` limbs, each a slice of the cells."""

    def on_slices(word):
        given = [sum((word >> j * cells + n & 1) << j for j in range(bits)) for n in range(cells)]
        results = enumerate(function(given))
        return sum((cell >> j & 1) << j * cells + n for n, cell in results for j in range(bits))

    return on_slices


def count(kind, line):
    return sum(each.kind is kind for each in line)


def test_a_circulant_on_slices_shares_the_sum_of_neighbouring_rows():
    def mix(cells):  # four rows of eight cells
        rows = [cells[at:] + cells[:at] for at in range(0, 32, 8)]
        return [times(2, a) ^ times(3, b) ^ c ^ d for a, b, c, d in zip(*rows, strict=True)]

    line = solve_and_check(sliced(mix, 32, 8), 8, 32)
    # For each slice one sum to share and two to use it, and three for the reduction.
    assert count(Kind.XOR, line) == 8 * 3 + 3
    assert count(Kind.ROTL, line) == 8 * 2


def test_a_triangular_matrix_adds_its_rows_in_place():
    def mix(word):  # each row takes all the rows before it, which lie at six distances
        for low, following in ((0, 5), (5, 13), (13, 27)):
            word ^= (word >> low & 31) << following
        return word

    assert count(Kind.XOR, solve_and_check(mix, 1, 32, arch="cortex-m3")) == 3
