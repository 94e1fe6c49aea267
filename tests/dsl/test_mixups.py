"""A failing test is explained by the mix-up that makes it pass."""

import pytest
from support.language import refusal

from lwcgen.dsl import loads

SPEC = """
cipher t
byteorder big
block a: u24, b: u24
key k: u24[2]
perm P to [(5 * i + 1) % 24 for i in 0..24]
matrix M = [[1, 1], [0, 1]]
encrypt {
    for r in 0..4 { a, b = M([P(a + k[0]) <<< 1, b + k[1] + a]) }
}
"""
KEY, PLAIN = bytes.fromhex("0123456789ab"), bytes.fromhex("fedcba987654")
CIPHER = loads(SPEC).encrypt(KEY, PLAIN)


def failure(key=KEY, plain=PLAIN, cipher=CIPHER, text=SPEC):
    test = f'test {{ key = "{key.hex()}", plain = "{plain.hex()}", cipher = "{cipher.hex()}" }}'
    return refusal(text + test)


@pytest.mark.parametrize(
    ("mix_up", "description"),
    [
        (lambda data: data[::-1], "the order of all bytes reversed"),
        (lambda data: data[2::-1] + data[:2:-1], "the bytes within each word reversed"),
        (lambda data: data[3:] + data[:3], "the word order reversed"),
        (lambda data: data[4:] + data[2:4] + data[:2], "the 16-bit word order reversed"),
        (lambda data: bytes.fromhex(data.hex()[::-1])[::-1], "the nibbles of each byte swapped"),
        (lambda data: bytes.fromhex(data.hex()[::-1]), "the order of all nibbles reversed"),
    ],
)
def test_a_test_in_another_order(mix_up, description):
    everywhere = failure(mix_up(KEY), mix_up(PLAIN), mix_up(CIPHER))
    assert f"it passes with {description} in `key`, `plain` and `cipher`" in everywhere.fix
    assert failure(key=mix_up(KEY)).fix == f"it passes with {description} in `key`"
    assert failure(cipher=mix_up(CIPHER)).fix == f"it passes with {description} in `cipher`"


def test_plain_and_cipher_exchanged():
    assert failure(plain=CIPHER, cipher=PLAIN).fix.endswith("`plain` and `cipher` exchanged")


@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        ("P to", "P from", "the permutation in the other direction, `perm P to` (line 6)"),
        ("big", "little", "`byteorder big` (line 3)"),
        ("[1, 1], [0, 1]", "[1, 0], [1, 1]", "the matrix `M` transposed (line 7)"),
    ],
)
def test_a_declaration_the_other_way_round(right, wrong, advice):
    assert failure(text=SPEC.replace(right, wrong)).fix.endswith(f"with {advice}")


def test_a_test_that_is_just_wrong():
    error = failure(cipher=bytes(6))
    assert error.message == f"this test of `t` fails: the spec gives {CIPHER.hex()}, not {'0' * 12}"
    assert error.position.line == 11
    assert error.fix.startswith("no usual mix-up")
