"""The inverse of an XOR of rotations is dense, and is derived as a product of sparse ones."""

import random
from functools import reduce
from operator import xor

import pytest

from lwcgen import dsl
from lwcgen.dsl.inverse import rotations
from lwcgen.dsl.ir import Op

SPEC = """cipher toy
byteorder little
block x: u{width}
encrypt {{ x = {terms} }}
"""
MIXER = """cipher toy
byteorder little
block A: u{width}[{rows}][{columns}]
encrypt {{
    let P = {parity}
    let E = [(P[(x + {0}) % {columns}] <<< {1}) ^ (P[(x + {2}) % {columns}] <<< {3})
             for x in 0..{columns}]
    A = [A[(y + {turn}) % {rows}] ^ E for y in 0..{rows}]
}}
"""


def operations_of_inverse(cipher):
    block = random.Random(0).randbytes(cipher.block_bytes)
    assert cipher.decrypt(b"", cipher.encrypt(b"", block)) == block
    return [node.op for node in cipher.decryption.nodes]


@pytest.mark.parametrize(
    ("width", "distances", "most_xors"),
    [
        (64, (0, 19, 28), 12),
        (64, (3, 10, 41), 12),
        (32, (0, 1, 6), 10),
        (40, (0, 1, 7), 12),
        (128, (0, 1, 8, 9, 30), 28),
    ],
)
def test_the_inverse_takes_few_xors(width, distances, most_xors):
    terms = " ^ ".join(f"(x <<< {each})" if each else "x" for each in distances)
    cipher = dsl.loads(SPEC.format(width=width, terms=terms))
    operations = operations_of_inverse(cipher)
    assert Op.LINEAR not in operations
    assert operations.count(Op.XOR) <= most_xors


def test_a_map_whose_squares_do_not_come_round_soon_gets_a_matrix():
    cipher = dsl.loads(
        SPEC.format(width=88, terms="x ^ (x <<< 1) ^ (x <<< 4) ^ (x <<< 9) ^ (x <<< 30)")
    )
    assert Op.LINEAR in operations_of_inverse(cipher)


@pytest.mark.parametrize(
    ("width", "rows", "columns", "taps", "turn", "most_xors"),
    [
        (32, 3, 4, (3, 5, 3, 14), 0, 64),
        (16, 3, 4, (1, 2, 2, 7), 1, 56),
        (8, 5, 5, (4, 0, 1, 1), 0, 110),
        (64, 5, 5, (4, 0, 1, 1), 0, 140),
    ],
)
def test_a_column_parity_mixer_is_undone_through_its_parities(
    width, rows, columns, taps, turn, most_xors
):
    parity = " ^ ".join(f"A[{y}]" for y in range(rows))
    shape = {"width": width, "rows": rows, "columns": columns}
    cipher = dsl.loads(MIXER.format(*taps, parity=parity, turn=turn, **shape))
    operations = operations_of_inverse(cipher)
    assert Op.LINEAR not in operations
    assert operations.count(Op.XOR) <= most_xors


def random_mixer(draw, count, width):
    """Each word gains one of a few effects, which read the words only through three sums."""
    groups = [draw.randrange(3) for _ in range(count)]

    def effect():
        taps = [(draw.randrange(3), draw.randrange(width)) for _ in range(2)]
        return {(x, by) for group, by in taps for x in range(count) if groups[x] == group}

    effects = [effect(), effect(), effect(), set()]
    return tuple(frozenset({(at, 0)} ^ draw.choice(effects)) for at in range(count))


def test_the_factors_undo_random_mixers():
    def value(terms, words):
        return reduce(xor, ((words[x] * 0x10001) << by >> 16 & 0xFFFF for x, by in terms))

    draw, factored = random.Random(0), 0
    for _ in range(300):
        sparse = random_mixer(draw, 6, 16)
        dense = rotations.inverse(sparse, 16)
        if factors := dense and rotations.sparse_factors(dense, 16):
            given = [draw.getrandbits(16) for _ in sparse]
            words = [value(row, given) for row in sparse]
            for step in factors.steps:
                words.append(value(step, words))
            assert [value(row, words) for row in factors.results] == given
            factored += 1
    assert factored >= 20
