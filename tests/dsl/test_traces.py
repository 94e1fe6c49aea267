"""The shapes that the generator relies on."""

import pytest
from support.language import spec

from lwcgen.dsl import load, loads
from lwcgen.dsl.ir import Depends, Field, Op

LAYERS = """
sbox S: u8 -> u8 = [255 - i for i in 0..256]
sbox Same: u8 -> u8 = reverse(0..256)
matrix M over 0x11B = [[2, 3], [1, 2]]
matrix B = [[1, 1], [0, 1]]
"""


def body_of(statements):
    return loads(spec(statements, LAYERS)).encryption.nodes[3:-1]


@pytest.mark.parametrize(
    ("statements", "ops"),
    [
        ("x ^= 0", "xor"),
        ("x = -x", "sub"),
        ("let unused = x & y", "and"),
        ("x ^= S(u16(1) + 2) <<< 3", "xor"),
        ("x, y = u16(y <<< 16), (x << 0)[15:0] as u16", ""),
        ("x <<= 3", "wire"),
        ("x = (x <<< 3) <<< 3", "wire wire"),
        ("x[9:5] ^= 3", "wire xor wire"),
        ("x = S(x)", "wire lookup wire lookup wire"),
        ("let t = M(x as u8[2])", "wire wire wire linear wire wire"),
        ("x, y = B([x, y])", "xor"),
        ("let t: u2\nt[0] = x[0]\nt[1] = x[5]", "wire wire wire"),
    ],
)
def test_nodes_of_a_statement(statements, ops):
    assert " ".join(node.op.value for node in body_of(statements)) == ops


def test_adjacent_fields_are_merged():
    *_, swapped = body_of("x = reverse(reverse(x as u1[16])[(8..16) ++ (0..8)]) as u16")
    (rotated,) = body_of("x <<<= 3")
    assert len(swapped.fields) == 16
    assert rotated.fields == (Field(0, 13, 3), Field(0, 0, 13))
    (permuted,) = loads(spec("x = P(x)", "perm P from (8..16) ++ (0..8)")).encryption.nodes[3:-1]
    assert permuted.fields == (Field(0, 8, 8), Field(0, 0, 8))


def test_declared_words_are_named_wires_right_after_the_input():
    cipher = load("speck64_96")
    for nodes, names in (
        (cipher.schedule, ["k", "l[0]", "l[1]"]),
        (cipher.encryption.nodes, ["y", "x"]),
        (cipher.decryption.nodes, ["y", "x"]),
    ):
        words = nodes[1 : 1 + len(names)]
        assert nodes[0].op is Op.INPUT
        assert [(word.name, word.operands) for word in words] == [(n, nodes[:1]) for n in names]


def test_a_node_has_its_first_name_its_statement_and_its_passes():
    nodes = body_of("for r in 3..5 {\n let t = [x ^ k, k + 1]\n x = t[0]\n}")
    assert [(node.name, node.depends) for node in nodes[2:]] == [
        ("t[0]", Depends.BLOCK),
        ("t[1]", Depends.KEY),
    ]
    assert (nodes[2].origin.position.line, nodes[2].origin.passes) == (13, (("r", 4),))


def test_equal_tables_are_one_object():
    cipher = loads(spec("x = Same(S(x))", LAYERS))
    nodes = (*cipher.encryption.nodes, *cipher.decryption.nodes)
    assert len({id(node.table) for node in nodes if node.op is Op.LOOKUP}) == 1
