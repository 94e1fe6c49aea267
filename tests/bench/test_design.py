"""The designers' figures, against published values and against their definitions."""

import json
from collections import Counter
from itertools import product
from random import Random

import pytest

from lwcgen.bench.design import design_of
from lwcgen.bench.design.branches import BranchNumber, branch_number
from lwcgen.bench.design.diffusion import diffusion_of
from lwcgen.bench.design.sboxes import sbox_metrics
from lwcgen.cli import main
from lwcgen.dsl import gf2, load, loads


def toy(body):
    return loads(f"cipher t\nblock x: u8, y: u8\nkey k: u8\nencrypt {{\n{body}\n}}")


@pytest.mark.parametrize(
    ("instance", "sbox", "branches"),
    [
        ("present80", (4, 8, 3), []),
        ("gift64", (6, 8, 3), []),
        ("aes128", (4, 32, 7), [5]),
        ("led64", (4, 8, 3), [5]),
        ("skinny64_128", (4, 8, 3), [2]),
        ("fantomas", (16, 64, 5), [8]),  # its S-box is a formula
    ],
)
def test_published_figures(instance, sbox, branches):
    design = design_of(load(instance))
    assert [(s.differential_uniformity, s.linearity, s.degree) for s in design.sboxes] == [sbox]
    assert [(m.differential, m.linear) for m in design.matrices] == [
        (BranchNumber(each, each),) * 2 for each in branches
    ]


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 3), (5, 2), (3, 6)])
def test_sbox_figures_follow_their_definitions(inputs, outputs):
    noise, points = Random(inputs), range(1 << inputs)
    table = tuple(noise.getrandbits(outputs) for _ in points)
    differences = Counter((a, table[x] ^ table[x ^ a]) for a in points[1:] for x in points)
    walsh = (
        sum((-1) ** (a & x ^ (b & table[x]) << inputs).bit_count() for x in points)
        for a, b in product(points, range(1, 1 << outputs))
    )
    found = sbox_metrics("S", table, outputs)
    assert found.differential_uniformity == max(differences.values())
    assert found.linearity == max(map(abs, walsh))


def test_a_wide_sbox_gets_its_degree_only():
    found = sbox_metrics("S", tuple(x ^ (x & 7 == 7) << 12 for x in range(1 << 13)), 13)
    assert str(found) == "13 to 13 bits, degree 3; too wide for the other figures"


@pytest.mark.parametrize(("rows", "columns", "bits"), [(8, 8, 1), (9, 4, 1), (3, 6, 1), (4, 3, 3)])
def test_branch_numbers_follow_their_definition(rows, columns, bits):
    def active(vector):
        return len({bit // bits for bit in gf2.set_bits(vector)})

    noise = Random(0)
    for _ in range(20):
        images = [noise.getrandbits(rows * bits) for _ in range(columns * bits)]
        least = min(active(x) + active(gf2.apply(images, x)) for x in range(1, 1 << len(images)))
        assert branch_number(images, rows, bits) == BranchNumber(least, least)


def test_differential_and_linear_branch_numbers_may_differ():
    text = "cipher t\nblock x: u8[2]\nmatrix M = [[1, 1], [1, 0], [0, 1]]\nencrypt { x = ~x }"
    (matrix,) = design_of(loads(text)).matrices
    assert (str(matrix.differential), str(matrix.linear)) == ("3", "2")


def test_a_large_matrix_gets_bounds():
    noise = Random(0)
    found = branch_number([noise.getrandbits(200) for _ in range(200)], 200, 1)
    assert 3 <= found.at_least < found.at_most


@pytest.mark.parametrize(
    ("spec", "rounds", "total"),
    [
        ("aes128", 2, 10),
        ("tests/specs/aes128_rows.lwc", 2, 10),
        ("tests/specs/aes128_xtime.lwc", 2, 10),
        ("led64", 2, 32),
        ("simon32_64", 7, 32),
        ("simon64_128", 9, 44),
        ("twine80", 8, 36),
        ("lblock", 8, 32),
        ("skinny64_128", 6, 36),
    ],
)
def test_published_rounds_to_full_diffusion(spec, rounds, total, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    found = diffusion_of(load(spec))
    assert (found.rounds, found.total_rounds) == (rounds, total)


@pytest.mark.parametrize("instance", ["present80", "speck32_64"])
def test_flipped_bits_show_full_diffusion_then_and_no_sooner(instance):
    def is_full(rounds):
        cipher, noise = load(instance, defines={"ROUNDS": rounds}), Random(0)
        size, key = cipher.block_bytes, noise.randbytes(cipher.key_bytes)

        def run(block):
            return int.from_bytes(cipher.encrypt(key, block.to_bytes(size)))

        def reaches_all(bit):
            changed = 0
            for block in (noise.getrandbits(8 * size) for _ in range(500)):
                changed |= run(block) ^ run(block ^ 1 << bit)
                if changed.bit_count() == 8 * size:
                    return True
            return False

        return all(map(reaches_all, range(8 * size)))

    rounds = diffusion_of(load(instance)).rounds
    assert (is_full(rounds - 1), is_full(rounds)) == (False, True)


def test_what_cancels_or_never_spreads_is_no_diffusion():
    assert diffusion_of(toy("for r in 0..20 { x, y = y, x + y }")).rounds is None
    spread = "x ^= (y <<< 1) & (y <<< 2)\n"
    assert diffusion_of(toy(f"for r in 0..20 {{\n{spread} x, y = y, x }}")).rounds
    undone = "x ^= y <<< 1\nx ^= y <<< 1\nx, y = y, x + k"
    assert diffusion_of(toy(f"for r in 0..20 {{\n{undone} }}")).rounds is None


def test_check_gives_the_figures_and_says_what_they_are_not(capsys):
    assert main(["check", "led64"]) == 0
    text = capsys.readouterr().out
    assert "S-box S: 4 to 4 bits, differential uniformity 4, linearity 8, degree 3, circuit" in text
    assert "matrix M: 4 x 4 over GF(2^4), branch number 5 (differential) and 5 (linear)" in text
    assert "full diffusion: after 2 of 32 rounds" in text
    assert "not a security analysis" in text
    assert main(["check", "led64", "--json"]) == 0
    (result,) = json.loads(capsys.readouterr().out)["instances"]
    assert result["design"]["sboxes"][0]["gates"] == 14
