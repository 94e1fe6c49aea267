from random import Random

import pytest

from lwcgen.generator.synthesis.xor_programs import xor_program


def run(program, inputs):
    values = [1 << bit for bit in range(inputs)]
    for left, right in program.steps:
        values.append(values[left] ^ values[right])
    return tuple(values[signal] for signal in program.outputs)


def copies(program):
    def dies(signal, step):
        later = program.steps[step + 1 :]
        return signal not in program.outputs and all(signal not in pair for pair in later)

    return sum(not dies(a, i) and not dies(b, i) for i, (a, b) in enumerate(program.steps))


@pytest.mark.parametrize("two_address", [False, True])
def test_random_matrices_of_every_shape(two_address):
    random = Random(1)
    for _ in range(60):
        inputs = random.randint(1, 24)
        rows = tuple(random.randrange(1, 1 << inputs) for _ in range(random.randint(0, 9)))
        assert run(xor_program(rows, inputs, two_address), inputs) == rows


def test_a_dense_matrix_of_128_bits_needs_under_half_of_its_terms():
    random = Random(2)
    rows = tuple(random.getrandbits(128) for _ in range(128))
    program = xor_program(rows, 128, True)
    assert run(program, 128) == rows
    assert len(program.steps) + copies(program) < sum(row.bit_count() for row in rows) / 2


def test_repeated_rows_and_bare_inputs_cost_nothing():
    program = xor_program((0b011, 0b100, 0b011), 3, True)
    assert len(program.steps) == 1
    assert program.outputs == (3, 2, 3)


def test_cancellation_is_used():
    # Boyar and Peralta's example, which takes five XORs without cancellation.
    assert len(xor_program((0b0011, 0b0111, 0b1111, 0b1110), 4, False).steps) == 4


def test_an_invertible_map_runs_in_place():
    program = xor_program((0b1101, 0b0001, 0b0110, 0b0101), 4, True)
    assert (len(program.steps), copies(program)) == (3, 0)
