from collections import Counter
from pathlib import Path
from random import Random

import pytest

from lwcgen.dsl import load, loads
from lwcgen.dsl.interpreter import Interpreter
from lwcgen.dsl.ir import Op
from lwcgen.generator.analysis.cones import linearise, tabulate
from lwcgen.generator.synthesis.gates import inverse_table

CORPUS = Path(__file__).parents[1] / "specs"


def rewritten(rewrite, cipher):
    """The schedule's, the encryption's and the decryption's nodes, seen to compute the same."""
    before = (cipher.encryption, cipher.decryption)
    schedule, after = rewrite(cipher.schedule, before)
    random = Random(1)
    for old, new in zip(before, after, strict=True):
        expected, actual = Interpreter(cipher.schedule, old), Interpreter(schedule, new)
        for _ in range(4):
            key, block = (random.getrandbits(8 * n) for n in (cipher.key_bytes, cipher.block_bytes))
            assert actual.run(key, block) == expected.run(key, block)
    return schedule, after[0].nodes, after[1].nodes


def tables(nodes):
    return Counter(node.table for node in nodes if node.op is Op.LOOKUP)


def digits(text):
    return tuple(int(digit, 16) for digit in text)


@pytest.mark.parametrize(
    ("spec", "table", "counts"),
    [
        ("present80_formula", "c56b90ad3ef84712", (31, 496)),  # single bits
        ("piccolo80_formula", "e4b238091a7f6c5d", (0, 400)),  # no key between two layers
        ("skinny64_128_rows", "c6901a2b385d4e7f", (0, 576)),  # shifts and masks
        ("rectangle128", "65ca1e79b03d8f42", (200, 400)),  # whole words
    ],
)
def test_a_formula_becomes_the_table_of_its_paper(spec, table, counts):
    schedule, encryption, _ = rewritten(tabulate, load(CORPUS / f"{spec}.lwc"))
    assert tables(schedule) == Counter({digits(table): counts[0]})
    assert tables(encryption) == {digits(table): counts[1]}


@pytest.mark.parametrize(("spec", "bits", "count"), [("ascon", 5, 768), ("fantomas", 8, 192)])
def test_decryption_gets_the_inverse_table(spec, bits, count):
    _, encryption, decryption = rewritten(tabulate, load(spec))
    (table,) = tables(encryption)
    assert sorted(table) == list(range(1 << bits))
    assert tables(encryption) == {table: count}
    assert tables(decryption) == {inverse_table(table): count}
    assert not any(node.op in (Op.AND, Op.OR) for node in (*encryption, *decryption))


def test_small_tables_merge_into_the_sbox_that_they_build():
    _, encryption, _ = rewritten(tabulate, load(CORPUS / "robin_tables.lwc"))
    merged = tables(node for node in encryption if node.width == 8)
    assert [(len(table), count) for table, count in merged.items()] == [(256, 16 * 16)]
    assert all(len(table) > 16 for table in tables(encryption))


@pytest.mark.parametrize("spec", ["simon", "speck", "present", "twine"])
@pytest.mark.parametrize("rewrite", [tabulate, linearise])
def test_a_cipher_without_formulas_is_returned_as_it_is(spec, rewrite):
    cipher = load(spec)
    schedule, (routine,) = rewrite(cipher.schedule, [cipher.encryption])
    assert schedule is cipher.schedule
    assert routine is cipher.encryption


@pytest.mark.parametrize("spec", ["toy_bit_by_bit", "toy_written_decrypt", "roadrunner"])
def test_odd_cones_leave_the_cipher_the_same(spec):
    assert any(map(tables, rewritten(tabulate, load(CORPUS / f"{spec}.lwc"))))


def tangle(random):
    """Invertible steps on four words, which mix formulas, shifts, masks, tables and the key."""

    def term(names):
        name = random.choice(names)
        rare = [
            f"({name} >> 1)",
            f"({name} <<< 1)",
            f"({name} & 5)",
            f"S({name})",
            "k[3:0]",
            "u4(6)",
        ]
        return random.choice([name, f"~{name}"] * 8 + rare)

    steps = []
    for _ in range(random.randint(3, 9)):
        target, *others = random.sample("abcd", 4)
        steps.append(f"{target} ^= {term(others)} {random.choice('&&||^+')} {term(others)}")
    return f"""
        cipher tangle
        byteorder big
        block a: u4, b: u4, c: u4, d: u4
        key k: u8
        sbox S: u2 -> u2 = [1, 3, 3, 0]
        encrypt {{ for r in 0..2 {{ {"; ".join(steps)}; a ^= r }} }}
    """


def test_random_tangles_leave_the_cipher_the_same():
    random = Random(1)
    found = 0
    for _ in range(150):
        _, encryption, _ = rewritten(tabulate, loads(tangle(random)))
        found += any(node.table_name == "formula" for node in encryption)
    assert found > 30


def test_affine_tables_and_disjoint_ors_become_linear():
    cipher = loads("""
        cipher plain
        block x: u8
        key k: u8
        sbox Gray: u4 -> u4 = [i ^ (i >> 1) ^ 9 for i in 0..16]
        encrypt {
            x = Gray(x ^ k)
            x = (x << 3) | (x >> 5)
            x ^= (k << 3) | (k >> 4)
        }
    """)
    schedule, encryption, decryption = rewritten(linearise, cipher)
    operations = Counter(node.op for node in (*schedule, *encryption))
    assert (operations[Op.LOOKUP], operations[Op.LINEAR], operations[Op.OR]) == (0, 2, 1)
    assert not tables(decryption)
