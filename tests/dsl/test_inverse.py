"""Derived decryption: that it is right, that it reads well, and whom it blames."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.language import assert_refused, spec

from lwcgen.dsl import SpecError, load, loads
from lwcgen.dsl.ir import Depends, Op

DECLARATIONS = """
sbox S: u4 -> u4 = [12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2]
sbox Gray: u8 -> u8 = [i ^ (i >> 1) for i in 0..256]
sbox Bad: u4 -> u4 = [i | 1 for i in 0..16]
fn chi(a: u6[5]) -> u6[5] = [a[i] ^ (~a[(i + 1) % 5] & a[(i + 2) % 5]) for i in 0..5]
"""


def inverted(body, declarations=""):
    cipher = loads(spec(body, DECLARATIONS + declarations))
    generator = random.Random(0)
    for _ in range(50):
        key, block = generator.randbytes(2), generator.randbytes(4)
        assert cipher.decrypt(key, cipher.encrypt(key, block)) == block
    return cipher


def operations(routine):
    return [node.op.value for node in routine.nodes if node.op not in (Op.INPUT, Op.WIRE)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = ((x >>> 7) + y) ^ k; y = (y <<< 2) ^ x", "xor xor sub"),
        ("x = k - x; y = ~(y - x)", "not add sub"),
        ("x = (x <<< y) >>> k", "rotl rotr"),
        ("x = 0x9E37 * x + k", "sub mul"),
        ("x = (u32(x) * 5)[15:0]", "mul"),
        ("x ^= y * (2 * y + 1)", "mul add mul xor"),
        ("x, y = y ^ ((x <<< 1) & (x <<< 8)) ^ k, x", "xor and xor"),
        ("x = (x << 3) | (x >> 13)", ""),
        ("x = ((x & 0xFF) << 8) + ((x & 0xFF00) >> 8)", ""),
        ("x = (u32(x) + u32(y))[15:0]", "sub"),
        ("x ^= u16(Bad(x[15:8]))", "lookup lookup xor"),
        ("x ^= ~((x >> 3) | (x >> 2)) & 0x1111", "or not and xor"),
        ("x ^= (x >>> 1) ^ (x >>> 6)", "linear"),
        ("x ^= x >> 7", "xor xor"),
        ("x[1:0] = (x[0] ^ x[1]) ++ (x[0] ^ (x[0] & x[1]) ^ (x[1] & x[0]))", "lookup"),
    ],
)
def test_operations_of_the_inverse(body, expected):
    assert " ".join(operations(inverted(body).decryption)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "",
        "x, y = y, x",
        "let t = x; x = y ^ k; y = t",
        "x ^= (x & y) << 1",
        "x ^= (x | k) >> 3",
        "x, y = ((x ++ y) + ((x ++ y) << 3)) as u16[2]",
        "x, y = x + y, x + (y << 1)",
        "let t = S(x ^ y ^ k); x, y = x ^ t, y ^ t",
        "x, y = (x & k) | (y & ~k), (y & k) | (x & ~k)",
        "let t = (x ^ (y >> 4)) & 0x0F0F; x ^= t; y ^= t << 4",
        "x, y = x ^ y ^ k, x ^ (y <<< 1) ^ (y <<< 2) ^ 5",
        "x, y = Gray(x) ^ y, x ^ Gray(y) ^ y",
        "let w = x ++ y; w ^= u32(S(w[31:16])) ^ (k ++ k); x, y = w as u16[2]",
        "let a, b = x, y\nfor i in 0..9 { a ^= (a & b) << 2; b ^= a ^ (b >> 3) }\nx, y = a, b",
    ],
)
def test_steps_that_can_be_undone(body):
    assert inverted(body).written_decryption is None


def test_tables_that_fuse_an_sbox_with_a_matrix_come_apart():
    tables = """
    matrix M over 0x11B = [[2, 3], [1, 7]]
    sbox T0: u8 -> u16 = [M([S(u8(i)), 0]) as u16 for i in 0..256]
    sbox T1: u8 -> u16 = [M([0, S(u8(i))]) as u16 for i in 0..256]
    """
    *linear, first, second = operations(inverted("x = T0(x[15:8]) ^ T1(x[7:0])", tables).decryption)
    assert "linear" in linear and "lookup" not in linear and first == second == "lookup"


def test_a_feistel_function_is_recomputed_in_the_order_of_the_spec():
    cipher = inverted("let a = y + k; let b = y & k; let c = ~a; x ^= (b | k) - c")
    assert operations(cipher.decryption) == operations(cipher.encryption)


def test_one_cone_in_every_bit_position_becomes_formulas_on_words():
    body = "let w = x ++ y; w[29:0] = chi(w[29:0] as u6[5]) as u30; x, y = w as u16[2]"
    nodes = inverted(body).decryption.nodes
    assert {(n.op, n.width) for n in nodes[1:] if n.op is not Op.WIRE} == {
        (op, 6) for op in (Op.AND, Op.NOT, Op.XOR)
    }


def test_each_independent_system_gets_its_own_matrix():
    """This inverse has no sparse factors, which would take the matrices' place."""
    cipher = loads(
        "cipher toy; byteorder little; block x: u104[3]; "
        "fn mix(v: u104) -> u104 { return v ^ (v <<< 1) ^ (v <<< 7) ^ (v <<< 18) ^ (v <<< 29) }; "
        "encrypt { x = [mix(x[j]) for j in 0..3] }"
    )
    linear = [node for node in cipher.decryption.nodes if node.op is Op.LINEAR]
    assert [node.width for node in linear] == [104] * 3
    assert len({id(node.table) for node in linear}) == 1


@pytest.mark.parametrize("name", ["aes128", "present80", "lblock", "simon64_96", "gift64", "led64"])
def test_the_inverse_mirrors_encryption(name):
    cipher = load(name)
    forwards, backwards = (
        Counter((node.op, node.width) for node in routine.nodes)
        for routine in (cipher.encryption, cipher.decryption)
    )
    assert backwards == forwards


def test_the_inverse_is_as_periodic_as_encryption():
    body = "for r in 0..8 { x = S(x ^ r) <<< 3; y ^= (y & x) << 5; y ^= (y <<< 1) ^ (y <<< 3) }"
    shapes = [(n.op, n.width, n.fields, n.table) for n in inverted(body).decryption.nodes[3:-1]]
    assert shapes == shapes[: len(shapes) // 8] * 8


def test_key_only_nodes_of_encryption_are_shared_and_keep_their_order():
    cipher = inverted("let c = k\nfor r in 0..3 { x ^= c; c = S(c) + 1 }")
    key_only = [node for node in cipher.encryption.nodes if node.depends is Depends.KEY]
    needed = key_only[: len(key_only) * 2 // 3]
    assert list(cipher.decryption.nodes[3 : 3 + len(needed)]) == needed
    assert not set(key_only[len(needed) :]) & set(cipher.decryption.nodes)


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("x ^= k\n@x <<= 1\ny += x", ""),
        ("for r in 0..9 {\n x += y\n @y &= k\n}", ""),
        ("@x ^= x >>> 3", ""),
        ("@x += x", ""),
        ("@x[3:0] = x[7:4]", ""),
        ("@x, y = x ^ y, y ^ x", ""),
        ("y ^= x\n@x = y ^ k", "it overwrites `x`"),
        ("@x = 0\ny += k", "it overwrites `x`"),
        ("@x = Bad(x ^ k) <<< 3", "`Bad` maps both 0x0 and 0x1 to 0x1"),
        ("let a, b = x, y\na ^= b\n@b |= k\na += b\nx, y = a, b", ""),
    ],
)
def test_the_statement_that_loses_information_is_blamed(body, detail):
    message = "cannot be inverted: this statement loses information" + (detail and f" ({detail}")
    assert_refused(spec(body, DECLARATIONS), message, "`--only encrypt`")


def test_no_loss_is_claimed_on_the_strength_of_a_value_that_never_occurs():
    assert_refused(spec("@x[3:0] &= (y[3:0] | ~y[3:0])"), "may lose information")


def test_the_blame_reaches_into_a_function():
    function = "fn f(a: u16, b: u16) -> u16 {\n a ^= b\n @a >>= 1\n return a + b\n}"
    assert_refused(spec("x = f(x, y)", function), "loses information")


def test_a_cipher_that_cannot_be_inverted_still_encrypts():
    assert loads(spec("x = 0")).encrypt(bytes(2), b"\1\2\3\4") == b"\0\0\3\4"


def test_a_written_decrypt_serves_where_none_can_be_derived():
    text = "cipher t; byteorder big; block a: u32, b: u32\nencrypt { @a *= b | 1 }"
    assert_refused(text, "may lose information", "write `decrypt`")
    undo = "\ndecrypt { let c = b | 1; for i in 0..5 { a *= 2 - c; c *= 2 - c } }"
    cipher = loads(text.replace("@", "") + undo)
    assert cipher.decryption is cipher.written_decryption


EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "u4(6)"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("^^+-&|"), inner),
        st.builds("({} {} 1)".format, inner, st.sampled_from(["<<", ">>", "<<<"])),
        st.builds("{}({})".format, st.sampled_from(["~", "S", "Bad"]), inner),
    ),
    max_leaves=4,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(EXPRESSIONS, EXPRESSIONS)
def test_a_derived_inverse_is_right_for_every_block(left, right):
    head = f"cipher t; byteorder big; block a: u4, b: u4\n{DECLARATIONS}"
    cipher = loads(f"{head}encrypt {{ a, b = a ^ {left}, b + {right} }}")
    blocks = [bytes([value]) for value in range(256)]
    encrypted = [cipher.encrypt(b"", block) for block in blocks]
    try:
        assert [cipher.decrypt(b"", block) for block in encrypted] == blocks
    except SpecError:
        assert len(set(encrypted)) < 256
